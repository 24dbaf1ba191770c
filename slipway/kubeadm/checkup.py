"""The preflight of a live kubeadm cluster. Pulumi runs a step only when its input changes, whatever the hosts have
lost since. So each run asks them, and gives the steps that must run again a new trigger.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from slipway.config.problems import Problem, warning
from slipway.errors import SlipwayError
from slipway.kubeadm import condition, etcd_version, live, repair
from slipway.kubeadm.backup import checkup as backups
from slipway.kubeadm.backup import order
from slipway.kubeadm.certificates.expiry import WARNING_DAYS
from slipway.kubeadm.changes import Changes
from slipway.kubeadm.condition import Condition
from slipway.kubeadm.init import RESTORE_ATTEMPT
from slipway.kubeadm.roster import Inventory
from slipway.kubernetes.stored import Stored
from slipway.preflight.checks import Request, refusals
from slipway.runtime.state import State
from slipway.ssh import SshError

_CHECK = "machines"


def examine(request: Request, changes: Changes) -> tuple[Changes, list[Problem]]:
    if refused := _errors(order.refusals(request.config, request.state)):
        return changes, refused
    if not live.version(request.state) or order.given():
        return changes, []
    problems = list(backups.notices(request))
    try:
        stored = _stored(request.state)
    except SlipwayError as failure:
        return changes, [*problems, _unable(failure)]
    roster = Inventory.of(stored)
    heard, silent = condition.survey(roster.control_planes, roster.etcd)
    # An older release's restore has left its mark only on the host.
    if not changes.restore and any(it.attempt == RESTORE_ATTEMPT and not it.joined for it in heard.values()):
        return changes, _errors([order.cut_short("slipway restore -s STACK")])
    if changes.upgrades_from and not changes.upgrade_has_begun:
        problems += _errors(etcd_version.refusals(heard, request.config.kubernetes.version))
    if silent and not heard:
        problems.append(_unable(silent[0]))
    if not request.skips(_CHECK) and (found := list(_faults(heard, silent))):
        fix = "`pulumi up -s STACK` fixes what it can, and fails unless the control plane is healthy in the end."
        problems.append(warning(_CHECK, "hosts", f"{'; '.join(found)}.", fix))
        changes = replace(changes, repair=_last_repair(request.state) + 1)
    if not request.skips("backup"):
        serving = [name for name, it in heard.items() if it.joined]
        is_broken, said = backups.examine(request, stored, serving)
        problems, changes = [*problems, *said], replace(changes, backup_repairs=changes.backup_repairs + is_broken)
    return changes, problems


def _stored(state: State) -> Stored:
    return Stored.in_state(state.with_secrets)


def _faults(heard: Mapping[str, Condition], silent: Sequence[Exception]) -> Iterator[str]:
    yield from condition.faults(heard)
    if expiring := [name for name, it in heard.items() if it.expiring]:
        yield f"certificates on {', '.join(expiring)} end within {WARNING_DAYS} days and will be renewed"
    # Behind a bastion that has answered, so it is not this machine that is cut off.
    if silent and not heard and all(isinstance(it, SshError) and it.hop and it.hop.bastion for it in silent):
        yield "no control plane answers"


def _last_repair(state: State) -> int:
    return next((int(it.inputs["triggers"][0]) for it in repair.repair.resources(state)), 0)


def _errors(failures: Iterable[SlipwayError]) -> list[Problem]:
    return [problem for it in failures for problem in refusals(it, "change", "state")]


def _unable(failure: Exception) -> Problem:
    cause, fix = (failure.cause, failure.fix) if isinstance(failure, SlipwayError) else (failure, "Check the network.")
    return warning(_CHECK, "hosts", f"Slipway cannot tell how the cluster and its backups are: {cause}", fix)
