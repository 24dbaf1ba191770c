"""Which of a stack's instances EC2 no longer runs."""

from collections.abc import Sequence

from slipway.aws.api import Api, calling, where
from slipway.aws.credentials import AwsSettings
from slipway.machines import MachineState

_VALUES_PER_FILTER = 200
_STATES: dict[str, MachineState] = {
    "shutting-down": "gone",
    "terminated": "gone",
    "stopping": "stopped",
    "stopped": "stopped",
}


def states(settings: AwsSettings, ids: Sequence[str]) -> dict[str, MachineState]:
    # By a filter, because asking for an ID that EC2 has forgotten fails the whole call.
    api = Api(settings)
    found: dict[str, MachineState] = dict.fromkeys(ids, "gone")
    for start in range(0, len(ids), _VALUES_PER_FILTER):
        wanted = where("instance-id", *ids[start : start + _VALUES_PER_FILTER])
        with calling("list the stack's instances"):
            reservations = api.every("ec2", "describe_instances", "Reservations", Filters=[wanted])
        for instance in (it for reservation in reservations for it in reservation["Instances"]):
            found[instance["InstanceId"]] = _STATES.get(instance["State"]["Name"], "running")
    return found
