"""Probes of the bootstrap: a first API, and then control planes that have taken over."""

import json
from dataclasses import replace

from slipway.aws.api import Api, AwsError
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import NODES, Other, condition
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.platforms.aws_okd import instances, units
from slipway.platforms.aws_okd.spec import Bootstrap
from slipway.platforms.aws_okd.store import Store

_LOST_PATIENCE = 30
_PAUSE = 3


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
        machine = instances.bootstrap_of(instances.tagged(api, self.bootstrap.infra_id), attempt)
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
