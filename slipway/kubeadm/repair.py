"""Ends a run on a cluster in which the preflight found a fault: it finishes what was cut short, or fails."""

import time
from dataclasses import replace
from functools import partial

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates.wait import NotYet, Observation
from slipway.kubeadm import condition, health, shift_traffic
from slipway.kubeadm.certificates import expiry, renewal
from slipway.kubeadm.change_spec import Repair
from slipway.kubeadm.progress import BUSY_PATIENCE, Progress
from slipway.kubeadm.roster import Inventory
from slipway.kubernetes import cordon
from slipway.runtime.report import Report
from slipway.runtime.step import step


@step("change")
def repair(request: Repair, report: Report) -> None:
    planes, admin, members = request.control_planes, request.setting.admin, request.etcd or request.control_planes
    progress, found = Progress("repair", request.setting.api_seconds, report), []
    for it in (*request.etcd, *planes):
        found.append(condition.of(it, serves_api=it in planes, runs_etcd=it in members, attempts=ssh.PERSISTENT))
        if not found[-1].joined:
            fix = "Delete or reinstall it and run `pulumi up --refresh -s STACK`, or run `slipway restore -s STACK`."
            raise SlipwayError(f"{it.ssh} was cleared, and is no longer in the cluster.", fix)
        if found[-1].diverted:
            shift_traffic.end(it)
    if any(it.renewing or it.expiring for it in found):
        roster = Inventory(planes, request.etcd, request.workers)
        renewal.renew(roster, admin, expiry.survey(roster, admin), time.time(), progress)

    def look() -> Observation:
        seen = health.of_control_plane(planes, members)
        return replace(seen, patience=BUSY_PATIENCE) if isinstance(seen, NotYet) and seen.patience is None else seen

    progress.until(look)
    cordoned = {node for it in found for node in it.cordoned}
    for node in (it.node_name for it in (*planes, *request.workers) if it.node_name in cordoned):
        progress.insist("uncordon a node", partial(cordon.uncordon, admin, node))
