"""The one protocol through which shared code reaches a cloud. Each cloud has it as `CLOUD` in its `cloud` module."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from slipway.config.model import Config
from slipway.config.problems import Problem
from slipway.config.provider_settings import ProviderSettings
from slipway.machines import MachineFacts, MachineState, load_cloud
from slipway.runtime.state import State, Tagged

Settings = TypeVar("Settings", bound=ProviderSettings)


class Cloud(Protocol[Settings]):
    """Loading one must not load its SDK, which is an extra."""

    name: str  # Also that of its Pulumi provider, and of the extra that installs its SDKs.
    settings: type[Settings]
    instance_type: str  # The type token of a machine.
    slow_imports: Sequence[str]  # The program loads them while the preflight waits for Pulumi and the cloud.

    def read_settings(self, keys: Mapping[str, Any]) -> tuple[Settings, list[Problem]]:
        """From the stack's keys for the provider, without their prefix."""

    def facts(self, settings: Settings, machine_id: str, source_id: str | None) -> MachineFacts:
        """Why SSH may not reach a machine, from another one or else from the internet."""

    def console(self, settings: Settings, machine_id: str) -> str: ...

    def states(self, settings: Settings, machine_ids: Sequence[str]) -> Mapping[str, MachineState]: ...

    def tagged(self, settings: Settings, config: Config, state: State) -> Iterable[Tagged]:
        """What carries the cluster's tag, of the kinds that Pulumi makes on any of the cloud's platforms."""


def cloud_named(name: str) -> Cloud[Any]:
    cloud: Cloud[Any] = load_cloud(name)
    return cloud
