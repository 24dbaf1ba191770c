"""The probe of the cluster's operators."""

from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import get
from slipway.kubernetes.objects import Kinds, Other, Text, condition
from slipway.kubernetes.probes.cluster import ClusterProbe

# The worst first: a condition, the status that it has when all is well, and the word for any other.
_TROUBLES = (
    ("Degraded", "False", "degraded"),
    ("Available", "True", "not available"),
    ("Progressing", "False", "still progressing"),
)
_LONGEST = 400
_KINDS = Kinds[Other]("clusteroperators.config.openshift.io,clusterversions.config.openshift.io")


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
    version: Other = next((it for it in items if it["kind"] == "ClusterVersion"), {})
    if not operators or condition(version, "Available").get("status") != "True":
        failing = condition(version, "Failing")
        said = _words(failing if failing.get("status") == "True" else condition(version, "Progressing"))
        fix = "See `slipway ssh -s STACK admin -- kubectl describe clusterversion`."
        return NotYet(f"the cluster-version operator has not applied the release: {said}", fix)
    return Ready(f"{len(operators)} cluster operators have settled")


def _words(found: Text) -> str:
    return " ".join(str(found.get("message") or found.get("reason") or "it gives no reason").split())[:_LONGEST]
