"""From joined hosts to Ready nodes: their settings, the pod network and the cloud controller."""

from collections import Counter
from collections.abc import Sequence

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.features.chart import Chart, ChartArgs
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.kubeadm.args import KubeadmClusterArgs
from slipway.components.kubeadm.member import Member
from slipway.components.steps import on_host
from slipway.kubeadm import cni, nodes
from slipway.kubernetes.probes.cluster import Nodes
from slipway.kubernetes.probes.first_nodes import FirstNodes
from slipway.names import POOL_LABEL
from slipway.scripts import Script


def await_nodes(
    cluster: Component,
    name: str,
    args: KubeadmClusterArgs,
    access: ClusterAccess,
    control_plane: Sequence[pulumi.Resource],
    workers: Sequence[pulumi.Resource],
) -> tuple[pulumi.Resource, Gate]:
    """Returns what workloads must wait for, and the gate on all nodes.

    In a new cluster workloads do not wait for the later control planes.
    """
    members = [*args.control_planes, *args.workers]
    settings = [args.settings(member) for member in members]
    machine_ids: list[pulumi.Input[str]] = [*(member.host.machine_id for member in members), *args.restores]
    applied = on_host(
        f"{name}-node-settings",
        access.admin,
        Script("node-settings", seconds=1800),
        deferred(nodes.script_input, names=[member.node_name for member in members], settings=settings),
        machine_ids,
        cluster.child(depends_on=[access, *control_plane, *workers]),
    )
    network, deadline = cni.release(args.config.kubernetes), Deadline.of(args.config.timeouts, "nodes")
    releases = {"cni": network, "cloud-controller": args.cloud_controller}
    has_early_gate = network is not None and len(control_plane) > 1
    is_early = has_early_gate and args.is_new
    opts = cluster.child(depends_on=[] if is_early else control_plane)
    charts = [
        Chart(f"{name}-{part}", ChartArgs(access, release, None), opts)
        for part, release in releases.items()
        if release is not None
    ]

    def gate(
        part: str, kind: type[Nodes], of: Sequence[Member], guards: Sequence[pulumi.Input[str]], *after: pulumi.Resource
    ) -> Gate:
        counts = dict(sorted(Counter(args.settings(member).labels[POOL_LABEL] for member in of).items()))
        machines = deferred(nodes.cloud_machines, machines=[member.machine for member in of])
        probe = deferred(kind, admin=access.admin, pools=counts, registered_is_enough=not network, machines=machines)
        return Gate(f"{name}-{part}", GateArgs(probe, deadline, guards), cluster.child(depends_on=after))

    first, takes_pods = args.first_nodes, None
    if is_early:
        joins = [join for it, join in zip(args.control_planes, control_plane, strict=True) if it in first]
        takes_pods = gate("first-nodes", FirstNodes, first, [], *joins, *workers, *(chart.step for chart in charts))
    rollouts = [chart.gate(deadline, [takes_pods or access, *control_plane]) for chart in charts]
    every_node = gate("nodes", Nodes, members, machine_ids, applied, *rollouts)
    if args.config.kubernetes.cni == "flannel" and args.config.hosts:  # A cloud's nodes have one network.
        script, opts = Script("flannel-addresses", seconds=400), cluster.child(depends_on=[every_node])
        on_host(f"{name}-flannel-addresses", access.admin, script, "", machine_ids, opts)
    if has_early_gate and not is_early:  # It stays, or the second `up` would show a change.
        gate("first-nodes", FirstNodes, first, [], every_node)
    return takes_pods or cluster, every_node
