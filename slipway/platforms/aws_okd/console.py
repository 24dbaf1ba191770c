"""The probe of the console's route, which proves the wildcard name, the balancer and the routers."""

from slipway import ssh
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import kubectl
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.scripts import Script, lines

_ROUTE = ("routes.route.openshift.io/console", "--namespace=openshift-console", "--ignore-not-found")


class Console(ClusterProbe):
    address: str  # The ingress balancer's name.

    def inspect(self) -> Observation:
        name = kubectl(self.admin, "get", *_ROUTE, "--output=jsonpath={.spec.host}").strip()
        operator = "See `slipway ssh -s STACK admin -- kubectl describe clusteroperator console`."
        if not name:
            return NotYet("the operator console has not made its route", operator)
        result = ssh.run(self.admin, Script("okd-console"), lines(name, self.address))
        found, expected, status, *_ = [*result.stdout.split("\n"), "", ""]
        if not set(found.split()) & set(expected.split()):
            saw = f"the console's name {name} resolves to {found or 'nothing'}, and not to {self.address}"
            return NotYet(saw, "`pulumi up --refresh -s STACK` restores the private zone's wildcard.", link="name")
        if result.status:
            saw = f"the balancer at {self.address} leads to no router: {result.complaint.partition(' after ')[0]}"
            fix = "Check its targets' health, and the pods in the namespace openshift-ingress."
            return NotYet(saw, fix, link="target health")
        if not status.startswith(("2", "3")):
            return NotYet(f"a router answers for the console with status {status}", operator)
        return Ready(f"the console answers at https://{name}/")
