"""Replaces and removes control planes and etcd hosts. A new member always joins before an old one leaves."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from slipway.kubeadm import (
    api,
    endpoints,
    etcd,
    etcd_members,
    health,
    join_state,
    membership,
    quorum,
    remote,
    remove_node,
    shift_traffic,
)
from slipway.kubeadm.change_spec import ReplaceControlPlanes, ReplaceEtcd
from slipway.kubeadm.progress import Progress
from slipway.kubeadm.spec import AdminKubeconfig, EtcdCluster, Machine
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.ssh import SshError


def _still_members(outgoing: Sequence[Machine], wanted: Sequence[Machine], progress: Progress) -> list[Machine]:
    found = join_state.survey([*wanted, *outgoing], progress)
    join_state.require_reached(found[: len(wanted)] if any(it.joined for it in found) else found)
    return [it.machine for it in found[len(wanted) :] if it.joined]


def _distinct(outgoing: Sequence[Machine], wanted: Sequence[Machine]) -> list[Machine]:
    """A lost host's address may have gone to a new one."""
    return [it for it in outgoing if it.address not in {other.address for other in wanted}]


def _remove_member(machine: Machine, others: Sequence[Machine], progress: Progress) -> None:
    standings = join_state.survey(others, progress)
    leader = quorum.leader([it.machine for it in standings if it.joined], standings, progress)
    progress.report(f"removing {machine.ssh} from etcd")
    etcd_members.prune(leader, others, progress)


@step("change")
def of_control_planes(request: ReplaceControlPlanes, report: Report) -> None:
    setting, wanted = request.setting, [join.machine for join in request.joins]
    progress, is_stacked = Progress("control planes", setting.api_seconds, report), not request.joins[0].cluster.etcd
    outgoing = _distinct(request.outgoing, wanted)
    # The rest are dead or half gone. The first join takes their members out of etcd.
    serving = _still_members(outgoing, wanted, progress)
    membership.give_kubeconfig(AdminKubeconfig(admin=setting.admin, control_planes=[*wanted, *serving]), report)

    def leave_etcd(machine: Machine, staying: Sequence[Machine]) -> None:
        if machine in serving:
            serving.remove(machine)
            others = [*staying, *serving]
            progress.until(lambda: health.of_control_plane(others, others if is_stacked else []))
            if is_stacked:
                etcd_members.yield_leadership(machine, staying)
            with suppress(SshError):
                remote.ask(machine, "stop-api")
            if is_stacked:
                _remove_member(machine, [*wanted, *serving], progress)

    for count, join in enumerate(request.joins, 1):
        new = join.machine
        membership.join(join.model_copy(update={"control_planes": [*wanted, *serving]}), report)
        health.of_node(setting, new, report)
        for old in (it for it in outgoing if it.ssh.name == new.ssh.name):
            remove_node.retire(setting, old, new, report, partial(leave_etcd, old, wanted[:count]))
    for old in (it for it in outgoing if it.ssh.name not in {new.ssh.name for new in wanted}):
        remove_node.retire(setting, old, None, report, partial(leave_etcd, old, wanted))


@step("change")
def of_etcd(request: ReplaceEtcd, report: Report) -> None:
    """Every new member joins before any old one leaves, so that each API server restarts only once."""
    cluster, wanted, seconds = request.cluster, request.cluster.etcd, request.setting.api_seconds
    progress, outgoing = Progress("etcd hosts", seconds, report), _distinct(request.outgoing, request.cluster.etcd)
    serving = _still_members(outgoing, wanted, progress)
    everyone = EtcdCluster(version=cluster.version, members=[*serving, *wanted], seconds=seconds, cluster_existed=True)
    etcd.start(everyone, report)
    standings = join_state.survey(request.control_planes, progress)
    join_state.require_reached(standings)
    planes = [it.machine for it in standings if it.joined]
    for plane in planes:
        if not endpoints.are_current(plane, cluster):
            with shift_traffic.diverted(plane, planes):
                endpoints.in_api_server(plane, cluster)
                progress.until(partial(api.server, plane))
        shift_traffic.end(plane)
        progress.until(partial(api.server, plane))
    progress.insist("name etcd's new hosts", lambda: endpoints.in_kubeadm_config(planes[0], cluster))
    for old in outgoing:
        if old in serving:
            serving.remove(old)
            etcd_members.yield_leadership(old, wanted)
            _remove_member(old, [*wanted, *serving], progress)
        remove_node.clear(old)
        remove_node.stop(request.setting, old, report)
        progress.until(lambda: etcd.health(wanted))
