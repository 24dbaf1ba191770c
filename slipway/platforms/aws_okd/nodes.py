"""The probe that lets the stack's machines in, and waits until each is a working node."""

from contextlib import suppress

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates import reach
from slipway.gates.probe import diagnosed
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import NODES, Kinds, Node, SigningRequest, condition, is_ready
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.platforms.aws_okd import csr
from slipway.platforms.aws_okd.spec import Machine
from slipway.scripts import Script, lines

_NAMED = 3
_APPROVE = "List them with `kubectl get csr` on the admin host, and approve those of the stack's machines."


class JoinedNodes(ClusterProbe):
    machines: list[Machine]
    approves: bool = True

    def glance(self) -> Observation:
        return diagnosed(self.model_copy(update={"approves": False}).observe, at_once=True)

    def inspect(self) -> Observation:
        requests = get(self.admin, Kinds[SigningRequest]("certificatesigningrequests"))
        nodes = {it["metadata"]["name"]: it for it in get(self.admin, NODES)}
        reporting = {name for name, it in nodes.items() if condition(it, "Ready").get("status") != "Unknown"}
        pending = filter(csr.is_pending, requests)
        verdicts = {it["metadata"]["name"]: csr.objection(it, self.machines, reporting) for it in pending}
        own = [name for name, objection in verdicts.items() if objection is None]
        if own and self.approves:
            kubectl(self.admin, "certificate", "approve", "--", *own)
        refused = [f"{name} ({objection})" for name, objection in verdicts.items() if objection]
        aside = f"; left unapproved: {', '.join(refused[:_NAMED])}" if refused else ""
        if lacking := self._unready(nodes, aside) or self._unserved(requests, aside):
            return lacking
        if own:
            return NotYet(f"requests of the stack's nodes await approval: {', '.join(own[:_NAMED])}", _APPROVE)
        return Ready(f"{len(self.machines)} nodes are Ready, with their certificates{aside}")

    def _unready(self, nodes: dict[str, Node], aside: str) -> Observation | None:
        for machine in self.machines:
            node, who = nodes.get(machine.node_name), f"{machine.name} ({machine.node_name})"
            if node and is_ready(node):
                continue
            with suppress(SlipwayError):
                if lost := reach.not_running(f"the machine {who}", machine.cloud.facts(None)):
                    return lost
            if node is None:
                fix = "Read its console, in the bundle: it fetches its config from api-int on port 22623, then reboots."
                return NotYet(f"{who} has not registered as a node{aside}", fix, link="boot script")
            saw = f"the node {who} is not Ready: {condition(node, 'Ready').get('message', 'no status yet')}{aside}"
            return NotYet(saw, f"See `slipway kubectl -s STACK -- describe node {machine.node_name}`.")
        return None

    def _unserved(self, requests: list[SigningRequest], aside: str) -> NotYet | None:
        """Kubernetes forgets a request an hour after it was granted, so without one the kubelet itself is asked."""
        granted = {
            it["spec"].get("username")
            for it in requests
            if it["spec"]["signerName"] == csr.SERVING and it.get("status", {}).get("certificate")
        }
        unproved = [it.node_name for it in self.machines if csr.user_of(it) not in granted]
        if unproved:
            serving = ssh.run(self.admin, Script("okd-kubelets"), lines(*unproved)).stdout.split()
            if silent := [name for name in unproved if name not in serving]:
                return NotYet(f"the kubelet of {silent[0]} has no serving certificate yet{aside}", _APPROVE)
        return None
