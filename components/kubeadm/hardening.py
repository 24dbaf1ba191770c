"""The steps that harden a live cluster. A node that joins today has it all already, and they only look at it."""

from collections.abc import Sequence

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.kubeadm.args import KubeadmClusterArgs
from slipway.components.steps import local_step, record
from slipway.kubeadm import hardening, pending
from slipway.kubeadm.change_spec import Context
from slipway.kubeadm.change_spec import Hardening
from slipway.kubernetes.probes.kubelets import Kubelets


def harden_hosts(owner: Component, name: str, args: KubeadmClusterArgs, *, after: Sequence[pulumi.Resource]) -> None:
    opts = owner.child(depends_on=after)
    local_step(f"{name}-harden-hosts", hardening.hosts, _request(args), _triggers(args), opts)


def harden_control_plane(
    owner: Component, name: str, args: KubeadmClusterArgs, *, after: Sequence[pulumi.Resource]
) -> Gate:
    opts, verb = owner.child(depends_on=after), hardening.control_plane
    step = local_step(f"{name}-harden-control-plane", verb, _request(args), _triggers(args), opts)
    # At once in a new cluster, so that a first `up` which fails later on leaves no change to announce.
    record(f"{name}-{pending.HARDENED_RECORD}", {}, owner.child(depends_on=[] if args.is_new else [step]))
    names = [member.node_name for member in (*args.control_planes, *args.workers)]
    probe = deferred(Kubelets, admin=args.admin.ssh, nodes=names)
    gate = GateArgs(probe, Deadline.of(args.config.timeouts, "nodes"), [step.id])
    return Gate(f"{name}-kubelets", gate, owner.child(depends_on=[step]))


def _request(args: KubeadmClusterArgs) -> pulumi.Output[Hardening]:
    timeouts = args.config.timeouts
    seconds = {"api_seconds": timeouts.api, "node_seconds": timeouts.nodes, "drain_seconds": 0, "lock_seconds": 0}
    return deferred(
        Hardening,
        setting=deferred(Context, admin=args.admin.ssh, **seconds),
        control_planes=[it.machine for it in args.control_planes],
        etcd=[it.machine for it in args.etcd],
        workers=[it.machine for it in args.workers],
    )


def _triggers(args: KubeadmClusterArgs) -> list[pulumi.Input[str]]:
    return [*(it.host.machine_id for it in (*args.control_planes, *args.etcd, *args.workers)), *args.restores]
