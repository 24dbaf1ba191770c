"""What a killed run created in the cloud and never wrote to state."""

from collections.abc import Iterator, Sequence

from slipway.aws.credentials import AwsSettings
from slipway.config.model import Config
from slipway.config.problems import Problem, error
from slipway.oci import dropped
from slipway.oci.credentials import OciSettings
from slipway.payload import Payload
from slipway.platforms.registry import CODE, load
from slipway.runtime.state import EARLIER_STATES, State, Tagged


def interrupted(state: State) -> Iterator[Problem]:
    if state.pending:
        fix = (
            "If no run is under way, delete any resource listed here as unknown to state, then run "
            "`pulumi refresh --clear-pending-creates -s STACK`, and `pulumi up` or `pulumi destroy`."
        )
        yield error("pending", "state", f"a run has not finished with: {', '.join(state.pending)}.", fix)
    if keys := sorted(it.name for it in state.replaced if str(it.inputs.get("create")).endswith("slipway.steps key")):
        message = f"{', '.join(keys)} was replaced, and the hosts know only the earlier key."
        yield error("replaced", "state", message, f"Import the state from before the replacement. {EARLIER_STATES}")


def strays(config: Config, settings: Payload, state: State) -> Iterator[Problem]:
    if isinstance(settings, OciSettings):
        try:
            dropped.refuse(state, settings, config.account.oci_compartment_id)
        except dropped.Dropped as lost:  # They are not to be deleted, as untracked ones are.
            yield error("dropped", "state", lost.cause, lost.fix)
            return
    # Outputs too, since a boot disk or an interface is known only through its machine.
    known = set(_texts([[it.id, it.outputs] for it in (*state.resources, *state.replaced)]))
    for found in _tagged(config, settings):
        if found.id not in known:
            message = f"the {found.kind} {found.name} ({found.id}) has this cluster's tag, but state does not know it."
            fix = f"Unless it belongs to another stack named {config.name}, delete it: {found.remove}"
            yield error("stray", "state", message, fix)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _tagged(config: Config, settings: Payload) -> Sequence[Tagged]:
    if isinstance(settings, AwsSettings):
        from slipway.aws.untracked import tagged as on_aws

        more = CODE[config.platform].aws_strays
        own = load(more).tagged(settings, config.name) if more else []
        return [*own, *on_aws(settings, config.name)]
    if isinstance(settings, OciSettings):
        from slipway.oci.api import Api
        from slipway.oci.untracked import tagged as on_oci

        return on_oci(settings, config.name, config.account.oci_compartment_id or Api(settings).tenancy_id)
    return []
