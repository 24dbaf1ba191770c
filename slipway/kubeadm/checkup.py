"""The preflight of a live kubeadm cluster.

Pulumi runs a step again only when its input changes, whatever has happened to the hosts since. So each run asks the
hosts, and gives a new trigger to the steps that must run again.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from slipway import ssh
from slipway.config.problems import Problem, warning
from slipway.errors import SlipwayError
from slipway.gates.wait import NotYet, Observation
from slipway.kubeadm import api, condition, health, live, shift_traffic
from slipway.kubeadm.api import BUSY_PATIENCE
from slipway.kubeadm.backup import checkup as backups
from slipway.kubeadm.backup import restore_state
from slipway.kubeadm.certificates import expiry, renewal
from slipway.kubeadm.certificates.expiry import WARNING_DAYS
from slipway.kubeadm.change_spec import Repair
from slipway.kubeadm.changes import Changes
from slipway.kubeadm.condition import Condition
from slipway.kubeadm.init import RESTORE_ATTEMPT
from slipway.kubeadm.live import Inventory
from slipway.kubernetes import drain
from slipway.kubernetes.stored import Stored
from slipway.preflight.checks import Request, refusals
from slipway.runtime.report import Report
from slipway.runtime.state import State
from slipway.runtime.step import step
from slipway.ssh import SshError

_CHECK = "machines"


def examine(request: Request, changes: Changes) -> tuple[Changes, list[Problem]]:
    if request.restore:
        return changes, _errors([restore_state.pending_upgrade(request.config, request.state)])
    if refusal := restore_state.lacks_its_data(request.config.name, request.state):
        return changes, _errors([refusal])
    if not live.version(request.state):
        return changes, []
    problems = list(backups.notices(request))
    try:
        stored = _stored(request.state)
    except SlipwayError as failure:
        return changes, [*problems, _unable(failure)]
    inventory = Inventory.of(stored)
    answers, failures = condition.survey(inventory.control_planes, inventory.etcd)
    # An older release wrote no record of a restore. It only marked the host.
    if not changes.restore and any(it.attempt == RESTORE_ATTEMPT and not it.joined for it in answers.values()):
        return changes, _errors([restore_state.cut_short("slipway restore -s STACK")])
    if changes.upgrades_from and not changes.upgrade_has_begun:
        problems += _errors(condition.etcd_refusals(answers, request.config.kubernetes.version))
    if failures and not answers:
        problems.append(_unable(failures[0]))
    if not request.skips(_CHECK) and (found := list(_faults(answers, failures))):
        fix = "`pulumi up -s STACK` fixes what it can, and fails unless the control plane is healthy in the end."
        problems.append(warning(_CHECK, "hosts", f"{'; '.join(found)}.", fix))
        changes = replace(changes, repair=_last_repair(request.state) + 1)
    if not request.skips("backup"):
        serving = [name for name, it in answers.items() if it.joined]
        is_broken, said = backups.examine(request, stored, serving)
        problems, changes = [*problems, *said], replace(changes, backup_repairs=changes.backup_repairs + is_broken)
    return changes, problems


def _stored(state: State) -> Stored:
    return Stored.in_state(state.with_secrets)


def _faults(answers: Mapping[str, Condition], failures: Sequence[Exception]) -> Iterator[str]:
    yield from condition.faults(answers)
    if expiring := [name for name, it in answers.items() if it.expiring]:
        yield f"certificates on {', '.join(expiring)} end within {WARNING_DAYS} days and will be renewed"
    # The bastion has answered, so the fault is not in this machine's network.
    if failures and not answers and all(isinstance(it, SshError) and it.hop and it.hop.bastion for it in failures):
        yield "no control plane answers"


def _last_repair(state: State) -> int:
    return next((int(it.inputs["triggers"][0]) for it in repair.resources(state)), 0)


def _errors(failures: Iterable[SlipwayError | None]) -> list[Problem]:
    return [problem for it in failures if it for problem in refusals(it, "change", "state")]


def _unable(failure: Exception) -> Problem:
    cause, fix = (failure.cause, failure.fix) if isinstance(failure, SlipwayError) else (failure, "Check the network.")
    return warning(_CHECK, "hosts", f"Slipway cannot tell how the cluster and its backups are: {cause}", fix)


@step("change")
def repair(request: Repair, report: Report) -> None:
    planes, admin, members = request.control_planes, request.setting.admin, request.etcd or request.control_planes
    retry, found = request.setting.api_retry("repair", report), []
    for it in (*request.etcd, *planes):
        found.append(condition.of(it, serves_api=it in planes, runs_etcd=it in members, attempts=ssh.PERSISTENT))
        if not found[-1].joined:
            fix = "Delete or reinstall it and run `pulumi up --refresh -s STACK`, or run `slipway restore -s STACK`."
            raise SlipwayError(f"{it.ssh} was cleared, and is no longer in the cluster.", fix)
        if found[-1].diverted:
            shift_traffic.end(it)
    if any(it.renewing or it.expiring for it in found):
        inventory = Inventory(planes, request.etcd, request.workers)
        renewal.renew(inventory, admin, expiry.survey(inventory, admin), now=time.time(), retry=retry)

    def look() -> Observation:
        seen = health.of_control_plane(planes, members)
        return replace(seen, patience=BUSY_PATIENCE) if isinstance(seen, NotYet) and seen.patience is None else seen

    retry.until(look)
    cordoned = {node for it in found for node in it.cordoned}
    for node in (it.node_name for it in (*planes, *request.workers) if it.node_name in cordoned):
        api.call(retry, "uncordon a node", partial(drain.uncordon, admin, node))
