"""OCI as a `Cloud`."""

from collections.abc import Iterable, Sequence

from slipway.config.cloud import Cloud
from slipway.config.model import Config
from slipway.oci import machines, state_copy, untracked
from slipway.oci.credentials import OciSettings, check_provider_keys
from slipway.runtime.state import State, Tagged


class _Oci:
    name = "oci"
    settings = OciSettings
    instance_type = "oci:Core/instance:Instance"
    slow_imports: Sequence[str] = tuple(f"pulumi_oci.{it}" for it in ("core", "containerengine", "dns", "identity"))
    read_settings = staticmethod(check_provider_keys)
    facts = staticmethod(machines.facts)
    console = staticmethod(machines.console)
    states = staticmethod(machines.states)

    def tagged(self, settings: OciSettings, config: Config, state: State) -> Iterable[Tagged]:
        # What a refresh dropped must not be listed for deletion.
        state_copy.refuse_dropped(state, settings, config.account.oci_compartment_id)
        return untracked.tagged(settings, config.name, config.account.oci_compartment_id)


CLOUD: Cloud[OciSettings] = _Oci()
