"""The last step of a run whose preflight found a fault. It finishes what was interrupted, or fails."""

import time
from dataclasses import replace
from functools import partial

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates.wait import NotYet, Observation
from slipway.kubeadm import condition, health, shift_traffic
from slipway.kubeadm.certificates import expiry, renewal
from slipway.kubeadm.change_spec import Repair
from slipway.gates.retry import Retry
from slipway.kubeadm.api import BUSY_PATIENCE
from slipway.kubeadm import api
from slipway.kubeadm.live import Inventory
from slipway.kubernetes import cordon
from slipway.runtime.report import Report
from slipway.runtime.step import step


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
        api.call(retry, "uncordon a node", partial(cordon.uncordon, admin, node))
