"""What steps' inputs say of a stack: its hosts, its gates, and the secrets among them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from slipway.gates.probe import GateRequest
from slipway.hosts import SshHost
from slipway.kubeadm.live import CHANGE
from slipway.machines import INSTANCE_CLOUDS, CloudMachine
from slipway.runtime.state import State

_SECRET_FIELDS = {
    "private_key",
    "private",
    "private_key_password",
    "access_key",
    "secret_key",
    "token",
    "pull_secret",
    "identities",
    "secret_values",
}


def _maps(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _maps(item)


@dataclass(frozen=True)
class Stored:
    inputs: list[dict[str, Any]]

    @staticmethod
    def in_state(state: State) -> "Stored":
        """The state must show its secrets."""
        return Stored(
            [
                json.loads(step.inputs["stdin"])["input"]
                for step in state.of_type("command:local:Command")
                if "slipway.steps" in step.inputs.get("create", step.inputs.get("delete", ""))
                and CHANGE not in step.name  # Those keep their last input, with hosts that may have gone since.
            ]
        )

    @property
    def hosts(self) -> dict[str, SshHost]:
        """Those with a host key to verify. Where steps disagree, a host's own step is right, and then the later."""
        own = [found for step in self.inputs if (found := step.get("probe", step).get("host"))]
        return {
            found["name"]: SshHost.model_validate(found)
            for found in [*_maps(self.inputs), *own]
            if found.get("host_key") and "private_key" in found
        }

    @property
    def gates(self) -> list[GateRequest]:
        return [GateRequest.model_validate(step) for step in self.inputs if "probe" in step]

    @property
    def admin(self) -> SshHost | None:
        """The host that has the kubeconfig, once one has."""
        probes = [gate.probe for gate in self.gates if gate.kind == "kubernetes-api"]
        return SshHost.model_validate(probes[-1]["admin"]) if probes else None

    @property
    def bootstrap(self) -> dict[str, Any] | None:
        """How to find OKD's bootstrap machine, which is no resource."""
        return next((found for step in self.inputs if (found := step.get("probe", step).get("bootstrap"))), None)

    @property
    def secrets(self) -> set[str]:
        values = (found[field] for found in _maps(self.inputs) for field in _SECRET_FIELDS & found.keys())
        return {value for value in values if isinstance(value, str)}

    def unreached(self, state: State) -> dict[str, CloudMachine]:
        """Machines that never passed their SSH gate, and so are in no step."""
        known = {host.machine.id for host in self.hosts.values() if host.machine}
        settings = next((found["settings"] for found in _maps(self.inputs) if "settings" in found), None)
        return {
            resource.name: CloudMachine.model_validate({"cloud": cloud, "id": resource.id, "settings": settings})
            for resource in state.resources
            if (cloud := INSTANCE_CLOUDS.get(resource.type)) and resource.id not in known and settings is not None
        }
