"""Renews every certificate that kubeadm made, one host at a time. The CAs stay, so clients notice nothing."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.hosts import SshHost
from slipway.kubeadm import api, etcd, membership, shift_traffic
from slipway.kubeadm.certificates import expiry
from slipway.kubeadm.certificates.expiry import KUBECONFIG, KUBELET, KUBELET_SERVING, Survey
from slipway.kubeadm.live import Inventory
from slipway.kubeadm.spec import AdminKubeconfig, Machine

_RENEW_SECONDS = 600


def renew(inventory: Inventory, admin: SshHost | None, found: Survey, *, now: float, retry: Retry) -> None:
    """The hosts are marked meanwhile, so that `up` and `status` know of a renewal that was interrupted."""
    _require_possible(inventory, found, now)
    servers = [*inventory.etcd, *inventory.control_planes]
    for machine in servers:
        expiry.ask(machine.ssh, "begin", attempts=ssh.PERSISTENT)
    # A kubelet renews its client certificate only while that is still valid, and without one starts no static pod.
    behind = {it.host for it in found.certificates if it.name == KUBELET and it.ends_soon(now)}
    for node in (it for it in (*inventory.control_planes, *inventory.workers) if it.ssh.name in behind):
        retry.report(f"renewing the kubelet's certificate on {node.ssh}")
        issued = expiry.ask(inventory.control_planes[0].ssh, "issue-kubelet", node.node_name)
        expiry.ask(node.ssh, "replace-kubelet", issued)

    others = (KUBELET, KUBELET_SERVING, KUBECONFIG)
    expired = {it.host for it in found.certificates if it.ends <= now and it.name not in others}
    # No health check between these: they serve nobody, and stay unhealthy until their peers are renewed too.
    for machine in (it for it in servers if it.ssh.name in expired):
        _renew(machine, inventory, retry)
    _await_health(inventory, retry)
    for machine in (it for it in servers if it.ssh.name not in expired):
        with nullcontext() if machine in inventory.etcd else shift_traffic.away_from(machine, inventory.control_planes):
            _renew(machine, inventory, retry)
            _await_health(inventory, retry)
    if admin:
        retry.report(f"renewing the kubeconfig on {admin}")
        membership.give_kubeconfig(AdminKubeconfig(admin=admin, control_planes=inventory.control_planes), retry.report)
    # Last, so that a worker which fails here holds up no control plane.
    for node in (it for it in (*inventory.control_planes, *inventory.workers) if it.ssh.name not in found.silent):
        retry.report(f"renewing the certificate that the kubelet serves on {node.ssh}")
        issued = expiry.ask(inventory.control_planes[0].ssh, "issue-serving", f"{node.node_name} {node.address}")
        expiry.ask(node.ssh, "replace-serving", issued, seconds=_RENEW_SECONDS)
    for machine in servers:
        expiry.ask(machine.ssh, "end", attempts=ssh.PERSISTENT)


def _require_possible(inventory: Inventory, found: Survey, now: float) -> None:
    for machine in (*inventory.etcd, *inventory.control_planes):
        if why := found.silent.get(machine.ssh.name):
            cause = f"Nothing was renewed, since restarting the others without {machine.ssh} is not safe: {why}"
            raise SlipwayError(cause, "Start that host, or replace it with `pulumi up --refresh -s STACK`.")
    if dead := [it for it in found.certificates if it.is_authority and it.ends <= now]:
        cause = f"The authority {dead[0].name} ended on {dead[0].date}, and nothing that it signs would be accepted."
        raise SlipwayError(cause, "Build a new stack and move your workloads.")


def _renew(machine: Machine, inventory: Inventory, retry: Retry) -> None:
    retry.report(f"renewing the certificates of {machine.ssh}, and restarting what uses them")
    client_keys = ""
    if inventory.etcd and machine not in inventory.etcd:
        expiry.ask(inventory.etcd[0].ssh, "renew-etcd-client")
        client_keys = etcd.client_keys(inventory.etcd)
    expiry.ask(machine.ssh, "renew", client_keys, seconds=_RENEW_SECONDS, attempts=ssh.PERSISTENT)


def _await_health(inventory: Inventory, retry: Retry) -> None:
    members: Sequence[Machine] = inventory.etcd or inventory.control_planes
    retry.until(lambda: etcd.health(members))
    for machine in inventory.control_planes:
        retry.until(partial(api.server, machine))
