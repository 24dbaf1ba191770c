"""Notices resources that a refresh with the wrong credentials dropped from state, and that OCI still has."""

from slipway.errors import Dropped
from slipway.oci import state_copy
from slipway.oci.credentials import OciSettings
from slipway.runtime.state import State

_SECURITY_GROUP = "oci:Core/networkSecurityGroup:NetworkSecurityGroup"


def lost_its_network(state: State) -> bool:
    """The sweep is made after the security groups, and deleted before them."""
    return bool(state.inputs("command:local:Command", f"{state.cluster}-sweep")) and not state.of_type(_SECURITY_GROUP)


def refuse(state: State, settings: OciSettings, compartment_id: str | None) -> None:
    """An `up` would build twins of them, and a destroy would leave them. It calls OCI only if state lacks some."""
    copy = state_copy.stored(state)
    missing = {it["id"] for it in state_copy.missing(copy, state)}
    if not (missing or lost_its_network(state)):
        return
    from slipway.oci.untracked import tagged

    known = {it.id for it in (*state.resources, *state.replaced)}
    found = [it for it in tagged(settings, state.cluster, compartment_id) if it.id not in known]
    if found := [it for it in found if it.id in missing or not copy]:
        names = ", ".join(f"the {it.kind} {it.name}" for it in found[:3]) + ", and more" * (len(found) > 3)
        raise Dropped(
            f"OCI still has resources of this stack that its state has lost: {names}. "
            "A refresh with credentials that cannot see them does that.",
            "Run `slipway recover -s STACK`, which puts them back into state and changes nothing in OCI.",
        )
