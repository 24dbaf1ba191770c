"""Whether workloads have rolled out, and which pod holds one up."""

from collections.abc import Iterable

from slipway.gates.wait import Never, NotYet
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import get
from slipway.kubernetes.objects import Event, Kinds, Pod, Workload, condition
from slipway.kubernetes.probes import pods

_REFUSED_PATIENCE = 120
_AROUND = Kinds[Pod | Event]("pods,events")


def of_release(admin: SshHost, release: str, namespace: str) -> list[Workload]:
    """A chart may put workloads in any namespace. Helm marks them all, but for hooks."""
    marks = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}
    kinds = Kinds[Workload]("deployments,daemonsets,statefulsets,jobs")
    listed = get(admin, kinds, "--all-namespaces", "--selector=app.kubernetes.io/managed-by=Helm")
    return [it for it in listed if marks.items() <= it["metadata"].get("annotations", {}).items()]


def unfinished(
    admin: SshHost, workloads: Iterable[Workload | Pod], ignoring: Iterable[str] = ()
) -> NotYet | Never | None:
    """What is most wrong with them. `ignoring` has the UIDs of pods that are not to be blamed."""
    behind = [(it, progress) for it in workloads if (progress := _progress(it))]
    namespaces, spared = {it["metadata"]["namespace"] for it, _ in behind}, set(ignoring)
    around = [it for namespace in namespaces for it in get(admin, _AROUND, f"--namespace={namespace}")]
    events = [it for it in around if it["kind"] == "Event"]
    listed = [it for it in around if it["kind"] == "Pod" and it["metadata"]["uid"] not in spared]
    seen = [_explain(it, progress, [pod for pod in listed if _owns(it, pod)], events) for it, progress in behind]
    return min(seen, key=lambda it: 0 if isinstance(it, Never) else it.patience or float("inf"), default=None)


def _progress(workload: Workload | Pod) -> str | None:
    name = workload["metadata"]["name"]
    if workload["kind"] == "Pod":
        return None if workload["status"].get("phase") == "Succeeded" else f"the pod {name} has not ended"
    kind, spec, status = workload["kind"], workload["spec"], workload["status"]
    if kind == "Job":
        is_done = spec.get("suspend") or condition(workload, "Complete").get("status") == "True"
        return None if is_done else f"the Job {name} has not completed"
    if kind == "DaemonSet":
        wanted, new = status.get("desiredNumberScheduled", 0), status.get("updatedNumberScheduled", 0)
        ready = status.get("numberAvailable", 0)
    else:
        wanted, new, ready = spec["replicas"], status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    strategy = spec.get("updateStrategy", {})
    if strategy.get("type") == "OnDelete" or spec.get("paused"):
        new = wanted
    elif kind == "Deployment":
        ready -= status.get("replicas", 0) - new  # Old pods stay available for as long as the new ones are not.
    else:
        new += strategy.get("rollingUpdate", {}).get("partition", 0)
    done, old = max(0, min(new, ready)), status.get("observedGeneration") != workload["metadata"]["generation"]
    return f"{done} of {wanted} pods of {name} are ready" if done < wanted or old else None


def _owns(workload: Workload | Pod, pod: Pod) -> bool:
    mine, its = workload["metadata"], pod["metadata"]
    if workload["kind"] == "Deployment":
        replica_set = f"{mine['name']}-{its.get('labels', {}).get('pod-template-hash')}"
        return its["namespace"] == mine["namespace"] and any(
            owner["name"] == replica_set for owner in its.get("ownerReferences", [])
        )
    return mine["uid"] in (its["uid"], *(owner["uid"] for owner in its.get("ownerReferences", [])))


def _explain(workload: Workload | Pod, progress: str, own: list[Pod], events: list[Event]) -> NotYet | Never:
    kind, name, namespace = workload["kind"], workload["metadata"]["name"], workload["metadata"]["namespace"]
    blocked = pods.stuck(own, namespace)
    if kind == "Job" and (failed := condition(workload, "Failed")).get("status") == "True":
        saw = f"the Job {name} has failed: {blocked.saw if blocked else failed.get('message')}"
        return Never(saw, blocked.fix if blocked else pods.describe(namespace))
    if workload["kind"] == "StatefulSet" and (outdated := _outdated(workload, own)):
        fix = f"Delete it: `slipway ssh -s STACK admin -- kubectl delete pod -n {namespace} {outdated}`."
        saw = f"{outdated} is stuck on its earlier settings, and a StatefulSet replaces only pods that are ready"
        return NotYet(saw, fix, _REFUSED_PATIENCE)
    if blocked:
        return blocked
    refusal = condition(workload, "ReplicaFailure").get("message") or ("" if own else pods.complaint(workload, events))
    if refusal:
        # Without the pod's name, which is new at each attempt.
        saw = f"the {kind} {name} may not make its pods: {refusal.rpartition('is forbidden: ')[2]}"
        fix = f"Change the chart's values, or the quota or pod security of the namespace {namespace}."
        return NotYet(saw, fix, _REFUSED_PATIENCE)
    return pods.slow(own, events, namespace) or NotYet(progress, pods.describe(namespace))


def _outdated(workload: Workload, own: list[Pod]) -> str | None:
    newest = workload["status"].get("updateRevision")
    old = (it for it in own if it["metadata"].get("labels", {}).get("controller-revision-hash") != newest)
    return next((it["metadata"]["name"] for it in old if pods.stuck([it], "")), None)
