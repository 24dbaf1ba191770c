"""When each resource of a graph would be made on a real cloud: after what it depends on, and what it watches."""

from slipway.diagnostics.timeline.spans import critical_path
from tests.support.graph import Graph, Node
from tools.bench import times as t
from tools.bench.conditions import conditions

_CLOUD = {
    "aws:ec2/natGateway:NatGateway": t.NAT,
    "aws:ec2/instance:Instance": t.EC2_INSTANCE,
    "aws:lb/loadBalancer:LoadBalancer": t.LOAD_BALANCER,
    "aws:route53/zone:Zone": t.ZONE,
    "aws:route53/record:Record": t.RECORD,
    "aws:eks/cluster:Cluster": t.EKS_CLUSTER,
    "aws:eks/nodeGroup:NodeGroup": t.NODE_GROUP,
    "aws:eks/addon:Addon": t.EKS_ADDON,
    "oci:Core/instance:Instance": t.OCI_INSTANCE,
    "oci:ContainerEngine/cluster:Cluster": t.OKE_CLUSTER,
    "oci:ContainerEngine/nodePool:NodePool": t.NODE_POOL,
}
_WORK = {
    "install-node": t.INSTALL,
    "service": t.PACKAGE,
    "packages": t.PACKAGE,
    "eks-setup": t.PACKAGE,
    "kubeadm-etcd": t.ETCD,
    "pod-network": t.POD,
}


def kind_of(node: Node) -> str | None:
    """A step's probe, script or verb. None for a resource that runs nothing when it is made."""
    if not node.type.startswith("command:") or "create" not in node.inputs:
        return None
    return str(node.step.get("kind") or node.script or node.inputs["create"].rpartition(" ")[2])


class Model:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.ends: dict[Node, float] = {}
        self._waits: dict[Node, list[Node]] = {}
        self._guard_levels = graph.named(r"-guard-rung-\d+$")
        self._founder = next((it for it in graph.nodes.values() if self._is_founder(it)), None)
        for node in graph.nodes.values():
            self.end(node)

    @property
    def seconds(self) -> float:
        return max(self.ends.values())

    def path(self) -> list[Node]:
        return [it for it in critical_path(self._waits, self.ends) if not it.type.startswith("slipway:")]

    def end(self, node: Node) -> float:
        if node not in self.ends:
            # Pulumi's list has the inputs' sources too. The parent is in it, since a child waits for what that does.
            waits = [self.graph.nodes[urn] for urn in node.waits_for if urn in self.graph.nodes]
            # OCI's resources await the whole guard chain without depending on it.
            waits += self._guard_levels if node.type.startswith("oci:") else []
            end = max(map(self.end, waits), default=t.PROGRAM) + self._takes(node)
            settling = t.SETTLING * (node.step.get("passes", 1) - 1)
            for causes, delay in conditions(self.graph, node, kind_of(node)):
                if causes and (seen := max(map(self.end, causes)) + delay + t.NOTICE + settling) > end:
                    waits, end = causes, seen
            self._waits[node], self.ends[node] = waits, end
        return self.ends[node]

    def _takes(self, node: Node) -> float:
        if node.type.startswith(("slipway:", "pulumi:")):
            return 0
        if not node.type.startswith("command:"):
            return _CLOUD.get(node.type, t.CALL)
        if not (kind := kind_of(node)):
            return t.EMPTY_STEP
        logs_in = "connection" in node.inputs or '"private_key"' in node.inputs["stdin"]
        if kind == "kubeadm-join":  # It logs in to its host and to a control plane.
            joins = t.CONTROL_PLANE_JOIN if self._is_control_plane(node) else t.WORKER_JOIN
            return t.JOIN + 2 * t.LOGIN + (t.INIT if node is self._founder else joins)
        own: float = t.OWN.get(kind, t.OTHER_STEP + t.SETTLING * (node.step.get("passes", 1) - 1)) + t.LOGIN * logs_in
        # A cloud's admin host has its tools from its first boot.
        tools = t.TOOLS if kind == "setup-admin" and not self.graph.of_type(":Instance") else 0
        return own + _WORK.get(kind, tools)

    def _is_control_plane(self, node: Node) -> bool:
        return node.step["machine"] in node.step["control_planes"]

    def _is_founder(self, node: Node) -> bool:
        return kind_of(node) == "kubeadm-join" and node.step["machine"] == node.step["control_planes"][0]
