"""Probes of a Kubernetes cluster, made from the admin host."""

from abc import abstractmethod
from collections import Counter
from contextlib import suppress

from pydantic import Field

from slipway.errors import SlipwayError
from slipway.gates import reach
from slipway.gates.probe import Probe
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import KubectlError, get, kubectl
from slipway.kubernetes.objects import NODES, Node, condition, is_ready
from slipway.kubernetes.probes import api_path
from slipway.machines import CloudMachine
from slipway.names import POOL_LABEL


class ClusterProbe(Probe):
    admin: SshHost

    @abstractmethod
    def inspect(self) -> Observation: ...

    def observe(self) -> Observation:
        try:
            return self.inspect()
        except KubectlError as failure:
            return api_path.explain(self.admin, failure)


class KubernetesApi(ClusterProbe):
    def inspect(self) -> Observation:
        kubectl(self.admin, "get", "--raw=/readyz")
        try:
            kubectl(self.admin, "auth", "can-i", "--all-namespaces", "*", "*")
        except KubectlError as failure:
            if "Unable to connect" in failure.stderr:
                raise
            fix = "Its identity needs the right to manage this cluster; to use it is not enough."
            return NotYet("the API is up, but does not treat the admin host as cluster-admin", fix, link="identity")
        return Ready("the API is up, and the admin host is cluster-admin")


class Nodes(ClusterProbe):
    pools: dict[str, int]
    registered_is_enough: bool = False  # Without a pod network no node becomes Ready.
    machines: dict[str, CloudMachine] = Field(default={})  # By node, where the stack made them.

    def counts(self, node: Node) -> bool:
        return self.registered_is_enough or is_ready(node)

    def inspect(self) -> Observation:
        nodes = get(self.admin, NODES, f"--selector={POOL_LABEL}")
        ready = Counter(node["metadata"]["labels"][POOL_LABEL] for node in nodes if self.counts(node))
        short = [
            f"pool {pool} has {ready[pool]} of {count} Ready"
            for pool, count in self.pools.items()
            if ready[pool] < count
        ]
        if not short:
            return Ready(f"{ready.total()} nodes are {'registered' if self.registered_is_enough else 'Ready'}")
        if unready := next((node for node in nodes if not is_ready(node)), None):
            name = unready["metadata"]["name"]
            if condition(unready, "Ready").get("status") == "Unknown" and (lost := self._lost(name)):
                return lost
            saw = f"{', '.join(short)}; {name}: {condition(unready, 'Ready').get('message', 'no status yet')}"
            return NotYet(saw, f"Look at the node: `slipway ssh -s STACK admin -- kubectl describe node {name}`.")
        if held := next((node["metadata"]["name"] for node in nodes if not self.counts(node)), None):
            fix = "Read the cloud controller's log in kube-system, and kube-controller-manager's."
            return NotYet(f"{', '.join(short)}; {held} is still tainted as starting", fix)
        return NotYet(
            f"{', '.join(short)}; the rest have not registered",
            "Check that the missing machines run, and that they have a way to the API's ports.",
        )

    def _lost(self, node: str) -> Observation | None:
        with suppress(SlipwayError):
            if machine := self.machines.get(node):
                return reach.not_running(f"the machine of the node {node}", machine.facts(None))
        return None
