"""From machines that boot by Ignition to the cluster's nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from slipway.aws.credentials import AwsSettings
from slipway.aws.hosts import HostPlan
from slipway.components.aws.host import Host
from slipway.components.aws.load_balancer import Target
from slipway.components.base import Component, deferred
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.kubeadm.readiness import label_nodes
from slipway.config.model import Config
from slipway.kubeadm import nodes as node_settings
from slipway.machines import CloudMachine
from slipway.platforms.aws_okd import layout
from slipway.platforms.aws_okd.nodes import JoinedNodes
from slipway.platforms.aws_okd.spec import Machine
from slipway.scripts import Script


@dataclass(frozen=True)
class Node:
    plan: HostPlan
    host: Host

    @property
    def target(self) -> Target:
        return Target(self.plan.name, self.host.address, self.host.instance_id)

    def machine(self, settings: AwsSettings) -> pulumi.Output[Machine]:
        host = self.host
        cloud = deferred(CloudMachine.of, cloud="aws", machine_id=host.instance_id, settings=settings)
        return deferred(Machine, name=self.plan.name, node_name=host.private_name, address=host.address, cloud=cloud)

    def settings(self, config: Config) -> node_settings.NodeSettings:
        if pool := config.pools.get(self.plan.pool):
            own = (self.plan.pool, pool.labels, pool.taints)
            return node_settings.NodeSettings.of(*own, ingress=pool.ingress, compact=False)
        # Whether control planes are tainted is the cluster's own affair.
        return node_settings.NodeSettings.of(node_settings.CONTROL_PLANE_POOL, {}, (), ingress=False, compact=True)


@dataclass(frozen=True)
class NodesArgs:
    config: Config
    settings: AwsSettings
    access: ClusterAccess
    nodes: Sequence[Node]


class Nodes(Component):
    """Depend on it to come after every node has joined and has its labels, and the routers know their place."""

    def __init__(self, name: str, args: NodesArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("okd:Nodes", name, opts)
        config, access, nodes = args.config, args.access, args.nodes
        self.machine_ids = [node.host.instance_id for node in nodes]
        probe = deferred(JoinedNodes, admin=access.admin, machines=[node.machine(args.settings) for node in nodes])
        gate = GateArgs(probe, Deadline.of(config.timeouts, "nodes"), self.machine_ids, passes=2)
        joined = Gate(f"{name}-nodes", gate, self.after(access))
        wanted = [(node.host.private_name, node.settings(config)) for node in nodes]
        labelled = label_nodes(name, access, wanted, self.machine_ids, self.after(joined))
        access.run(f"{name}-router-placement", Script("kubectl"), layout.router_placement(config), self.after(labelled))
        self.register_outputs({})
