"""Which of a stack's instances OCI no longer runs."""

from collections.abc import Sequence

import oci

from slipway.machines import MachineState
from slipway.oci.api import Api, OciError, calling
from slipway.oci.credentials import OciSettings

_STATES: dict[str, MachineState] = {
    "TERMINATING": "gone",
    "TERMINATED": "gone",
    "STOPPING": "stopped",
    "STOPPED": "stopped",
}


def states(settings: OciSettings, ids: Sequence[str]) -> dict[str, MachineState]:
    compute, found = Api(settings).client(oci.core.ComputeClient), dict[str, MachineState]()
    for instance_id in ids:
        try:
            with calling("read the stack's instances"):
                found[instance_id] = _STATES.get(compute.get_instance(instance_id).data.lifecycle_state, "running")
        except OciError as refusal:
            # A refresh takes this answer for a deletion too.
            if not refusal.missing:
                raise
            found[instance_id] = "gone"
    return found
