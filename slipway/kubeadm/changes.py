"""What a run changes about a live cluster, worked out from state before any resource is declared."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from slipway.config.model import Config
from slipway.config.problems import Problem, error
from slipway.errors import SettingError
from slipway.kubeadm import live as built
from slipway.kubeadm.backup import locations, order
from slipway.runtime.state import State


@dataclass(frozen=True)
class Outgoing:
    """A machine that state holds and the config no longer wants. Pulumi deletes it when the run has passed."""

    name: str
    role: str
    mark: str  # Unlike the name, never used again.
    reached_at: str
    address: str
    node_name: str
    host_key: str = ""  # Empty where a resource of the stack holds it.


@dataclass(frozen=True)
class Changes:
    outgoing: Sequence[Outgoing] = ()
    unmade: Collection[str] = ()  # Hosts whose next machine this run is yet to make.
    upgrades_from: str | None = None
    upgrade_has_begun: bool = False
    steps: Collection[str] = ()  # Those of earlier changes, by their names after `built.CHANGE`.
    # Their host keys stay in the stack: without those, one that leaves could not be told to.
    former_control_planes: Collection[str] = ()
    restore: Mapping[str, str] = field(default_factory=dict)  # The record of one that this run begins or finishes.
    repair: int = 0  # Its serial number, if the preflight found a fault.
    backup_repairs: int = 0  # How often backups were found broken.

    @staticmethod
    def of(config: Config, state: State, outgoing: Sequence[Outgoing], unmade: Collection[str] = ()) -> "Changes":
        live = built.version(state)
        names = (it.name.partition(built.CHANGE)[2] for it in state.of_type("command:local:Command"))
        steps = sorted(filter(None, names))
        restore = {"id": given.id, "again": given.again} if (given := order.given()) else order.unfinished(state)
        if restore:  # It builds the control plane anew, so the old one has nothing to hand over.
            outgoing = [it for it in outgoing if it.role == "worker"]
        repairs = next((it["count"] for it in state.records(locations.REPAIRS_RECORD)), 0)
        known = Changes(unmade=unmade, steps=steps, restore=restore, backup_repairs=repairs)
        if not live:
            return known
        wanted, begun = config.kubernetes.version, built.change_record(state, "upgrade-begun").get("version")
        upgrades_from = live if live != wanted else None
        return replace(known, outgoing=outgoing, upgrades_from=upgrades_from, upgrade_has_begun=begun == wanted)

    def of_role(self, role: str) -> list[Outgoing]:
        return [it for it in self.outgoing if it.role == role]


def removed(state: State) -> set[str]:
    """The marks of the machines whose removal has passed the point of no return."""
    records = (built.change_record(state, f"{role}s-removed") for role in ("control-plane", "worker"))
    return {mark for record in records for mark in record.get("marks", ())}


def too_late(path: str, name: str) -> SettingError:
    cause = f"a run that did not finish has begun to take {name} out of the cluster, so it cannot stay."
    return SettingError(path, cause, "Leave it out for one `pulumi up`, and then add it again.")


def shrinking(config: Config, path: str, live: int, wanted: int) -> Iterator[SettingError]:
    if config.protect and wanted == 1 < live:
        cause = "a protected cluster would be left with one control plane, and lost with that host."
        yield SettingError(path, cause, "Keep three, or turn `protect` off first.")


def unfinished(state: State) -> Iterator[Problem]:
    """For `slipway status`: every gate may pass while a change is half done."""
    fix, live = "Remove what stopped it, and run `pulumi up -s STACK`.", built.version(state)
    if lacks := order.lacks_its_data(state.cluster, state):
        yield error("unfinished", "state", lacks.cause, lacks.fix)
    elif order.unfinished(state):
        yield error("unfinished", "state", "a restore has brought the data back, and has not finished.", fix)
    if live and (begun := built.change_record(state, "upgrade-begun").get("version", live)) != live:
        yield error("unfinished", "kubernetes.version", f"the upgrade from {live} to {begun} is not finished.", fix)
    if old := sorted({it.name for it in state.replaced if it.type.endswith(":Instance")}):
        yield error("unfinished", "state", f"the old machines of {', '.join(old)} have yet to be deleted.", fix)
