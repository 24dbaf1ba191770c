"""Replaces and removes control planes and etcd hosts. A new member always joins before an old one leaves."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from slipway.gates.retry import Retry
from slipway.kubeadm import (
    api,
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
from slipway.kubeadm.spec import AdminKubeconfig, EtcdCluster, Machine
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.ssh import SshError


def _still_members(outgoing: Sequence[Machine], wanted: Sequence[Machine], retry: Retry) -> list[Machine]:
    found = join_state.survey([*wanted, *outgoing], retry)
    join_state.require_reached(found[: len(wanted)] if any(it.joined for it in found) else found)
    return [it.machine for it in found[len(wanted) :] if it.joined]


def _distinct(outgoing: Sequence[Machine], wanted: Sequence[Machine]) -> list[Machine]:
    """Leaves out a lost host whose address a new one now has."""
    return [it for it in outgoing if it.address not in {other.address for other in wanted}]


def _remove_member(machine: Machine, others: Sequence[Machine], retry: Retry) -> None:
    states = join_state.survey(others, retry)
    leader = quorum.leader([it.machine for it in states if it.joined], states, retry)
    retry.report(f"removing {machine.ssh} from etcd")
    etcd_members.prune(leader, others, retry)


@step("change")
def of_control_planes(request: ReplaceControlPlanes, report: Report) -> None:
    setting, wanted = request.setting, [join.machine for join in request.joins]
    retry, is_stacked = setting.api_retry("control planes", report), not request.joins[0].cluster.etcd
    outgoing = _distinct(request.outgoing, wanted)
    # The other outgoing hosts are dead or partly removed. The first join takes their members out of etcd.
    serving = _still_members(outgoing, wanted, retry)
    membership.give_kubeconfig(AdminKubeconfig(admin=setting.admin, control_planes=[*wanted, *serving]), report)

    def leave_etcd(machine: Machine, staying: Sequence[Machine]) -> None:
        if machine in serving:
            serving.remove(machine)
            others = [*staying, *serving]
            retry.until(lambda: health.of_control_plane(others, others if is_stacked else []))
            if is_stacked:
                etcd_members.yield_leadership(machine, staying)
            with suppress(SshError):
                remote.ask(machine, "stop-api")
            if is_stacked:
                _remove_member(machine, [*wanted, *serving], retry)

    for count, join in enumerate(request.joins, 1):
        new = join.machine
        membership.join(join.model_copy(update={"control_planes": [*wanted, *serving]}), report)
        health.of_node(setting, new, report)
        for old in (it for it in outgoing if it.ssh.name == new.ssh.name):
            remove_node.retire(setting, old, report, successor=new, leave_etcd=partial(leave_etcd, old, wanted[:count]))
    for old in (it for it in outgoing if it.ssh.name not in {new.ssh.name for new in wanted}):
        remove_node.retire(setting, old, report, leave_etcd=partial(leave_etcd, old, wanted))


@step("change")
def of_etcd(request: ReplaceEtcd, report: Report) -> None:
    """Every new member joins before any old one leaves, so that each API server restarts only once."""
    cluster, wanted, seconds = request.cluster, request.cluster.etcd, request.setting.api_seconds
    retry, outgoing = request.setting.api_retry("etcd hosts", report), _distinct(request.outgoing, wanted)
    serving = _still_members(outgoing, wanted, retry)
    everyone = EtcdCluster(version=cluster.version, members=[*serving, *wanted], seconds=seconds, cluster_existed=True)
    etcd.start(everyone, report)
    states = join_state.survey(request.control_planes, retry)
    join_state.require_reached(states)
    planes = [it.machine for it in states if it.joined]
    for plane in planes:
        if not etcd.api_server_is_current(plane, cluster):
            with shift_traffic.away_from(plane, planes):
                etcd.point_api_server(plane, cluster)
                retry.until(partial(api.server, plane))
        shift_traffic.end(plane)
        retry.until(partial(api.server, plane))
    api.call(retry, "name etcd's new hosts", lambda: etcd.update_cluster_config(planes[0], cluster))
    for old in outgoing:
        if old in serving:
            serving.remove(old)
            etcd_members.yield_leadership(old, wanted)
            _remove_member(old, [*wanted, *serving], retry)
        remove_node.clear(old)
        remove_node.stop(request.setting, old, report)
        retry.until(lambda: etcd.health(wanted))
