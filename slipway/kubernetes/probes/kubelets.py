"""The connection that `kubectl logs` and `kubectl exec` take."""

from concurrent.futures import ThreadPoolExecutor

from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import KubectlError, kubectl
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.runtime.parallel import SSH_AT_ONCE


class Kubelets(ClusterProbe):
    """The API server reaches each node's kubelet, and accepts its certificate."""

    nodes: list[str]

    def inspect(self) -> Observation:
        with ThreadPoolExecutor(SSH_AT_ONCE) as pool:
            faults = [it for it in pool.map(self._fault, self.nodes) if it]
        return faults[0] if faults else Ready(f"the API server verifies {len(self.nodes)} kubelets")

    def _fault(self, node: str) -> NotYet | None:
        try:
            kubectl(self.admin, "get", f"--raw=/api/v1/nodes/{node}/proxy/healthz")
        except KubectlError as failure:
            said = failure.stderr.splitlines()[-1]
            if not said.startswith("Error from server"):
                raise
            if "x509" in said:
                fix = "Check the hosts' clocks, and run `slipway certificates renew -s STACK`."
                return NotYet(f"the API server refuses the kubelet's certificate on {node}: {said}", fix)
            fix = "See that its kubelet runs, and that the control planes may reach its port 10250."
            return NotYet(f"the API server cannot call the kubelet on {node}: {said}", fix)
        return None
