"""What Pulumi's state knows of the last restore, which may not have finished."""

from slipway.config.model import Config
from slipway.errors import SettingError, SlipwayError
from slipway.kubeadm import live
from slipway.runtime.state import COMMAND, Record, State

STEP = "restore"


class RestoreBegun(Record):
    """Written before any host is cleared."""

    resource = f"{live.CHANGE}restore-begun"

    id: str
    again: str  # The command for another try.


class RestoreEnded(RestoreBegun):
    resource = f"{live.CHANGE}restore-ended"


def last_id(cluster: str, state: State) -> str | None:
    """Of the last restore that brought its data back."""
    return next(iter(state.inputs(COMMAND, f"{cluster}-{STEP}").get("triggers") or ()), None)


def has_ended(state: State, restore_id: str) -> bool:
    return any(it.id == restore_id for it in RestoreEnded.all(state))


def unfinished(state: State) -> RestoreBegun | None:
    """A restore that may have cleared hosts, and whose run did not reach its end."""
    return next((it for it in RestoreBegun.all(state) if not has_ended(state, it.id)), None)


def cut_short(again: str) -> SlipwayError:
    return SlipwayError("A restore of this cluster was cut short, and etcd may be empty.", f"Run `{again}`.")


def lacks_its_data(cluster: str, state: State) -> SlipwayError | None:
    """Once the first control plane has the data, any `up` can finish the restore. Until then none may run."""
    begun = unfinished(state)
    return cut_short(begun.again) if begun and begun.id != last_id(cluster, state) else None


def pending_upgrade(config: Config, state: State) -> SettingError | None:
    """A restore begins no upgrade. It finishes one that has begun, since upgraded hosts cannot go back."""
    running, wanted = live.version(state), config.kubernetes.version
    if not running or wanted in (running, live.upgrade_target(state)):
        return None
    cause = f"the cluster runs {running}, and a restore does not upgrade it to {wanted}."
    return SettingError("kubernetes.version", cause, f'Set it back to "{running}", restore, and upgrade after that.')
