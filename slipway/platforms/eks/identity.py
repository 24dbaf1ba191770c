"""How the admin host signs in: its kubeconfig, which holds no credential, and the gate that proves its identity."""

import json
from dataclasses import replace
from urllib.parse import urlsplit

from slipway import ssh
from slipway.errors import CloudError
from slipway.gates.probe import Probe
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubernetes import kubeconfig
from slipway.kubernetes.probes import api_path
from slipway.payload import Payload
from slipway.platforms.eks.names import API_PORT
from slipway.platforms.eks.reference import ClusterRef
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.scripts import Script, lines

_PROFILE_PATIENCE = 180  # A new profile takes a moment to reach its instance.
_REFRESH = "It was changed outside Pulumi: run `pulumi up --refresh`."
_PLUGIN = "/usr/local/bin/eks-token"


class Endpoint(Payload):
    cluster: str
    region: str
    url: str
    authority: str  # Its public certificate.

    def kubeconfig(self) -> str:
        name, server = self.cluster, {"server": self.url, "certificate-authority-data": self.authority}
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": _PLUGIN,
            "args": [self.region, name],
            "interactiveMode": "Never",
        }
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": name, "cluster": server}],
                "users": [{"name": "admin-host", "user": {"exec": plugin}}],
                "contexts": [{"name": name, "context": {"cluster": name, "user": "admin-host"}}],
                "current-context": name,
            }
        )


class AccessEntry(Probe):
    host: SshHost
    cluster: ClusterRef
    endpoint: Endpoint
    role_arn: str
    policy_arn: str

    def observe(self) -> Observation:
        result = ssh.run(self.host, Script("eks-identity"), lines(self.endpoint.region) + self.endpoint.kubeconfig())
        answer, caller, *_ = [*result.stdout.split("\n"), ""]
        if result.status:
            fix = "Check that its disk has room, and that kubectl runs there."
            return NotYet(f"{self.host} cannot put the question to EKS: {result.complaint}", fix, 2 * HOPELESS)
        if answer == "yes":
            return Ready(f"the cluster takes {self.host}, as {self._role}, for its admin")
        if at_fault := self._profile(caller):
            return at_fault
        try:
            if "Unauthorized" in answer or "must be logged in" in answer:
                return self._entry()
            if answer.partition(" ")[0] == "no":
                return self._association()
        except CloudError as failure:  # Only the diagnosis needs the operator's permissions, so the wait goes on.
            saw = f"the cluster turns {self._role} away ({answer}), and the reason cannot be read: {failure.cause}"
            return NotYet(saw, failure.fix, link="identity")
        return self._route(answer)

    @property
    def _role(self) -> str:
        return self.role_arn.rpartition("/")[2]

    def _profile(self, caller: str) -> NotYet | None:
        if "gives no credentials" in caller:
            saw = f"the instance profile is at fault: it gives {self.host} no credentials"
            fix = f"Check that the host has its profile, with the role {self._role}, or run `pulumi up --refresh`."
            return NotYet(saw, fix, _PROFILE_PATIENCE, "identity")
        if caller.startswith("arn:") and (role := caller.split("/")[-2]) != self._role:
            saw = f"the instance profile is at fault: {self.host} holds the role {role}, not {self._role}"
            return NotYet(saw, _REFRESH, _PROFILE_PATIENCE, "identity")
        if not caller.startswith("arn:"):
            fix = "Check its route to a NAT gateway, and that STS is active in this region for the account."
            return NotYet(f"STS does not confirm the role of {self.host}: {caller}", fix, link="identity")
        return None

    def _entry(self) -> NotYet:
        if not self.cluster.has_access_entry(self.role_arn):
            saw = f"the access entry is at fault: the cluster has none for {self._role}"
            return NotYet(saw, _REFRESH, HOPELESS, "identity")
        fix = "An entry knows its role by a hidden ID. Make it anew: `pulumi up --replace '**-admin-access'`."
        return NotYet(f"the access entry for {self._role} exists, but has not taken effect", fix, link="identity")

    def _association(self) -> NotYet:
        held, policy = self.cluster.access_policies(self.role_arn), self.policy_arn.rpartition("/")[2]
        if held.get(self.policy_arn) != "cluster":
            saw = f"the policy association is at fault: the cluster knows {self._role}, without {policy} throughout"
            return NotYet(saw, _REFRESH, HOPELESS, "identity")
        saw = f"the policy association gives {self._role} {policy}, but has not taken effect"
        return NotYet(saw, "Read the cluster's authenticator and audit logs in CloudWatch.", link="identity")

    def _route(self, complaint: str) -> Observation:
        walked = api_path.walk(self.host, urlsplit(self.endpoint.url).hostname or "", API_PORT)
        if isinstance(walked, Ready):
            return NotYet(f"the cluster gives {self.host} no verdict: {complaint}", "Read its API log in CloudWatch.")
        fix = f"Check the cluster's status, the VPC's DNS, and that the security groups pass port {API_PORT} to EKS."
        return replace(walked, fix=fix)


class AdminKubeconfig(Payload):
    host: SshHost
    endpoint: Endpoint


@step()
def give_kubeconfig(request: AdminKubeconfig, report: Report) -> None:
    kubeconfig.install(request.host, request.endpoint.kubeconfig())
