"""What a killed run created in the cloud and never wrote to state."""

from collections.abc import Iterator

from slipway.config.model import Config
from slipway.config.problems import Problem, error
from slipway.errors import Dropped
from slipway.payload import Payload
from slipway.platforms import registry
from slipway.runtime.state import EARLIER_STATES, State
from slipway.ssh.keygen import make_key


def interrupted(state: State) -> Iterator[Problem]:
    if state.pending:
        fix = (
            "If no run is under way, delete any resource listed here as unknown to state, then run "
            "`pulumi refresh --clear-pending-creates -s STACK`, and `pulumi up` or `pulumi destroy`."
        )
        yield error("pending", "state", f"a run has not finished with: {', '.join(state.pending)}.", fix)
    if keys := sorted(it.name for it in state.replaced if it.verb == make_key.verb):
        message = f"{', '.join(keys)} was replaced, and the hosts know only the earlier key."
        yield error("replaced", "state", message, f"Import the state from before the replacement. {EARLIER_STATES}")


def untracked(config: Config, settings: Payload, state: State) -> Iterator[Problem]:
    platform = registry.of_config(config)
    try:
        shared = list(platform.cloud.tagged(settings, config, state)) if platform.cloud else []
    except Dropped as lost:
        yield error("dropped", "state", lost.cause, lost.fix)
        return
    # Outputs too, since a boot disk or an interface is known only through its machine.
    known = set(_texts([[it.id, it.outputs] for it in (*state.resources, *state.replaced)]))
    for found in (*platform.tagged(settings, config.name), *shared):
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
