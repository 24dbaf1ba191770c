"""Renews every certificate that kubeadm made, one host at a time. The authorities stay, so clients notice nothing."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubeadm import api, etcd, membership, shift_traffic
from slipway.kubeadm.certificates import expiry
from slipway.kubeadm.certificates.expiry import KUBECONFIG, KUBELET, KUBELET_SERVING, Survey
from slipway.kubeadm.progress import Progress
from slipway.kubeadm.roster import Inventory
from slipway.kubeadm.spec import AdminKubeconfig, Machine

_RENEW_SECONDS = 600


def renew(roster: Inventory, admin: SshHost | None, found: Survey, now: float, progress: Progress) -> None:
    """The hosts are marked meanwhile, so that `up` and `status` know of a renewal that was cut short."""
    _require_possible(roster, found, now)
    servers = [*roster.etcd, *roster.control_planes]
    for machine in servers:
        expiry.ask(machine.ssh, "begin", attempts=ssh.PERSISTENT)
    # A kubelet renews its own, but only while that still lets it in. Without one it would start no static pod.
    behind = {it.host for it in found.certificates if it.name == KUBELET and it.ends_soon(now)}
    for node in (it for it in (*roster.control_planes, *roster.workers) if it.ssh.name in behind):
        progress.report(f"renewing the kubelet's certificate on {node.ssh}")
        issued = expiry.ask(roster.control_planes[0].ssh, "issue-kubelet", node.node_name)
        expiry.ask(node.ssh, "replace-kubelet", issued)

    others = (KUBELET, KUBELET_SERVING, KUBECONFIG)
    expired = {it.host for it in found.certificates if it.ends <= now and it.name not in others}
    # These serve nobody, and cannot become healthy alone while their peers' certificates have expired too.
    for machine in (it for it in servers if it.ssh.name in expired):
        _renew(machine, roster, progress)
    _await_health(roster, progress)
    for machine in (it for it in servers if it.ssh.name not in expired):
        with nullcontext() if machine in roster.etcd else shift_traffic.diverted(machine, roster.control_planes):
            _renew(machine, roster, progress)
            _await_health(roster, progress)
    if admin:
        progress.report(f"renewing the kubeconfig on {admin}")
        membership.give_kubeconfig(AdminKubeconfig(admin=admin, control_planes=roster.control_planes), progress.report)
    # Last, so that a worker which fails here holds up no control plane.
    for node in (it for it in (*roster.control_planes, *roster.workers) if it.ssh.name not in found.silent):
        progress.report(f"renewing the certificate that the kubelet serves on {node.ssh}")
        issued = expiry.ask(roster.control_planes[0].ssh, "issue-serving", f"{node.node_name} {node.address}")
        expiry.ask(node.ssh, "replace-serving", issued, seconds=_RENEW_SECONDS)
    for machine in servers:
        expiry.ask(machine.ssh, "end", attempts=ssh.PERSISTENT)


def _require_possible(roster: Inventory, found: Survey, now: float) -> None:
    for machine in (*roster.etcd, *roster.control_planes):
        if why := found.silent.get(machine.ssh.name):
            cause = f"Nothing was renewed, since restarting the others without {machine.ssh} is not safe: {why}"
            raise SlipwayError(cause, "Start that host, or replace it with `pulumi up --refresh -s STACK`.")
    if dead := [it for it in found.certificates if it.is_authority and it.ends <= now]:
        cause = f"The authority {dead[0].name} ended on {dead[0].date}, and nothing that it signs would be accepted."
        raise SlipwayError(cause, "Build a new stack and move your workloads.")


def _renew(machine: Machine, roster: Inventory, progress: Progress) -> None:
    progress.report(f"renewing the certificates of {machine.ssh}, and restarting what uses them")
    client_keys = ""
    if roster.etcd and machine not in roster.etcd:
        expiry.ask(roster.etcd[0].ssh, "renew-etcd-client")
        client_keys = etcd.client_keys(roster.etcd)
    expiry.ask(machine.ssh, "renew", client_keys, seconds=_RENEW_SECONDS, attempts=ssh.PERSISTENT)


def _await_health(roster: Inventory, progress: Progress) -> None:
    members: Sequence[Machine] = roster.etcd or roster.control_planes
    progress.until(lambda: etcd.health(members))
    for machine in roster.control_planes:
        progress.until(partial(api.server, machine))
