"""Whether a new kubeadm cluster takes pods, while its later control planes may still be joining."""

from slipway.gates.wait import NotYet, Observation
from slipway.kubernetes.kubectl import get
from slipway.kubernetes.objects import PODS, Node
from slipway.kubernetes.probes.cluster import Nodes
from slipway.kubernetes.probes.pods import stuck

_STARTING = {"node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized"}
# What a node needs first runs on the host's network: kube-proxy, the pod network's agent and the cloud controller.
_AGENTS = ("--all-namespaces", "--field-selector=spec.hostNetwork=true", "--selector=tier!=control-plane")


class FirstNodes(Nodes):
    """It comes before the agents' rollout gates, which need every node, and so names a stuck agent itself."""

    def counts(self, node: Node) -> bool:
        return super().counts(node) and not _STARTING.intersection(it["key"] for it in node["spec"].get("taints", []))

    def inspect(self) -> Observation:
        seen = super().inspect()
        if not isinstance(seen, NotYet) or seen.patience:
            return seen
        causes = filter(None, (stuck([pod], pod["metadata"]["namespace"]) for pod in get(self.admin, PODS, *_AGENTS)))
        return min(causes, key=lambda it: it.patience or 0, default=seen)
