"""OCI as a `Cloud`. Each call imports its own work, since the offline checks do without the SDK."""

from collections.abc import Iterable, Mapping, Sequence

from slipway.config.cloud import Cloud
from slipway.config.model import Config
from slipway.machines import MachineFacts, MachineState
from slipway.oci.credentials import OciSettings, check_provider_keys
from slipway.runtime.state import State, Tagged


class _Oci:
    name = "oci"
    settings = OciSettings
    instance_type = "oci:Core/instance:Instance"
    slow_imports: Sequence[str] = tuple(f"pulumi_oci.{it}" for it in ("core", "containerengine", "dns", "identity"))
    read_settings = staticmethod(check_provider_keys)

    def facts(self, settings: OciSettings, machine_id: str, source_id: str | None) -> MachineFacts:
        from slipway.oci import machines

        return machines.facts(settings, machine_id, source_id)

    def console(self, settings: OciSettings, machine_id: str) -> str:
        from slipway.oci import machines

        return machines.console(settings, machine_id)

    def states(self, settings: OciSettings, machine_ids: Sequence[str]) -> Mapping[str, MachineState]:
        from slipway.oci import lost

        return lost.states(settings, machine_ids)

    def tagged(self, settings: OciSettings, config: Config, state: State) -> Iterable[Tagged]:
        from slipway.oci import dropped, untracked

        # What a refresh dropped must not be listed for deletion.
        dropped.refuse(state, settings, config.account.oci_compartment_id)
        return untracked.tagged(settings, config.name, config.account.oci_compartment_id)


CLOUD: Cloud[OciSettings] = _Oci()
