"""Probes of an OKD install: the first API, the end of the bootstrap, the operators, and the console."""

import json
from dataclasses import replace

from slipway import ssh
from slipway.aws.api import Api, AwsError
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import NODES, Kinds, Other, Text, condition
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.platforms.aws_okd import units, untracked
from slipway.platforms.aws_okd.spec import Bootstrap
from slipway.platforms.aws_okd.store import Store
from slipway.scripts import Script, lines

_LOST_PATIENCE = 30
_PAUSE = 3
# The worst first: a condition, the status that it has when all is well, and the word for any other.
_TROUBLES = (
    ("Degraded", "False", "degraded"),
    ("Available", "True", "not available"),
    ("Progressing", "False", "still progressing"),
)
_LONGEST = 400
_KINDS = Kinds[Other]("clusteroperators.config.openshift.io,clusterversions.config.openshift.io")
_ROUTE = ("routes.route.openshift.io/console", "--namespace=openshift-console", "--ignore-not-found")


class _BootstrapProbe(ClusterProbe):
    bootstrap: Bootstrap

    def observe(self) -> Observation:
        seen = super().observe()
        # No unit is to blame for a name that does not resolve, or for credentials that are refused.
        if isinstance(seen, Ready) or seen.link in ("name", "identity"):
            return seen
        try:
            return self._explained(seen)
        except AwsError as failure:
            return NotYet(f"{seen.saw}; the bootstrap machine cannot be looked up: {failure.cause}", failure.fix)

    def _explained(self, seen: NotYet | Never) -> Observation:
        api = Api(self.bootstrap.bucket.settings)
        attempt = Store(api, self.bootstrap.bucket).bootstrapping()
        if attempt is None:
            return seen
        machine = untracked.bootstrap_of(untracked.instances(api, self.bootstrap.infra_id), attempt)
        if machine is None:
            fix = "The next `pulumi up` starts afresh, unless a control plane already serves: then destroy the stack."
            return NotYet("the bootstrap machine was stopped or terminated before it had done", fix, _LOST_PATIENCE)
        found = units.diagnose(units.host_of(self.bootstrap, machine), seen.saw)
        return replace(found, pause=max(found.pause, _PAUSE)) if isinstance(found, NotYet) else found


class FirstApi(_BootstrapProbe):
    def inspect(self) -> Observation:
        kubectl(self.admin, "get", "--raw=/readyz")
        return Ready("the API answers under its name")


class BootstrapComplete(_BootstrapProbe):
    def inspect(self) -> Observation:
        marker = ("configmap/bootstrap", "--namespace=kube-system", "--ignore-not-found")
        if kubectl(self.admin, "get", *marker, "--output=jsonpath={.data.status}") != "complete":
            joined = len(get(self.admin, NODES, "--selector=node-role.kubernetes.io/master"))
            saw = f"the bootstrap is not complete, and {joined} of 3 control planes have registered"
            return NotYet(saw, "Look at the ConfigMap kube-system/bootstrap.")
        # A member that vanishes still counts towards the quorum, which the next restart of another would then break.
        etcd: Other = json.loads(kubectl(self.admin, "get", "etcds.operator.openshift.io/cluster", "-ojson"))
        removed, running = (condition(etcd, kind) for kind in ("EtcdBootstrapMemberRemoved", "EtcdRunningInCluster"))
        # Older releases tell it only by this reason.
        if removed.get("status") != "True" and running.get("reason") != "BootstrapAlreadyRemoved":
            saw = f"the operator etcd has not let the bootstrap member go: {running.get('message', 'no word yet')}"
            return NotYet(saw, "Read `kubectl describe clusteroperator etcd` on the admin host.")
        return Ready("the control planes have taken over from the bootstrap machine")


class Operators(ClusterProbe):
    def inspect(self) -> Observation:
        return judge(get(self.admin, _KINDS))


def judge(items: list[Other]) -> Observation:
    operators = [it for it in items if it["kind"] == "ClusterOperator"]
    for kind, well, word in _TROUBLES:
        # One that has not reported yet is not available, which says more than that it may be degraded.
        unwell = [it for it in operators if condition(it, kind).get("status", kind == "Degraded" and well) != well]
        if unwell:
            name, *others = (it["metadata"]["name"] for it in unwell)
            also = f" (so are {', '.join(others)})" if others else ""
            fix = f"See `slipway ssh -s STACK admin -- kubectl describe clusteroperator {name}`."
            return NotYet(f"the operator {name} is {word}{also}: {_words(condition(unwell[0], kind))}", fix)
    # Until the release is applied in full, operators that it has yet to start are not even listed.
    version = next((it for it in items if it["kind"] == "ClusterVersion"), Other())
    if not operators or condition(version, "Available").get("status") != "True":
        failing = condition(version, "Failing")
        said = _words(failing if failing.get("status") == "True" else condition(version, "Progressing"))
        fix = "See `slipway ssh -s STACK admin -- kubectl describe clusterversion`."
        return NotYet(f"the cluster-version operator has not applied the release: {said}", fix)
    return Ready(f"{len(operators)} cluster operators have settled")


def _words(found: Text) -> str:
    return " ".join(str(found.get("message") or found.get("reason") or "it gives no reason").split())[:_LONGEST]


class Console(ClusterProbe):
    """It proves the wildcard name, the load balancer and the routers."""

    address: str  # The ingress load balancer's name.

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
            saw = f"the load balancer at {self.address} leads to no router: {result.complaint.partition(' after ')[0]}"
            fix = "Check its targets' health, and the pods in the namespace openshift-ingress."
            return NotYet(saw, fix, link="target health")
        if not status.startswith(("2", "3")):
            return NotYet(f"a router answers for the console with status {status}", operator)
        return Ready(f"the console answers at https://{name}/")
