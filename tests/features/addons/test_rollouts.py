"""What the rollout gate says of each kind of workload."""

import pytest

from slipway.gates.wait import HOPELESS, Never, NotYet, Ready
from slipway.kubernetes.probes import rollouts
from slipway.kubernetes.probes.workloads import Rollout
from tests.support.addons import ADMIN

MISSING = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": "nope:1: not found"}}}
CRASHED = {"state": {"running": {}}, "restartCount": 2, "lastState": {"terminated": {"exitCode": 137, "reason": "OOM"}}}
ONE = {"updatedReplicas": 1, "replicas": 1}
DONE = ONE | {"availableReplicas": 1}
FORBIDDEN = 'pods "web-x1" is forbidden: exceeded quota'


def workload(kind, spec=None, release="r", **status):
    marks = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "home"}
    metadata = {"name": "web", "namespace": "other", "uid": "w", "generation": 1, "annotations": marks}
    spec, status = {"replicas": 1, **(spec or {})}, {"observedGeneration": 1, "updateRevision": "new", **status}
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status}


def pod(container=None, owner=("web-h", "w"), revision="new", **metadata):
    labels = {"pod-template-hash": "h", "controller-revision-hash": revision}
    metadata |= {"name": "web-0", "namespace": "other", "uid": "p", "labels": labels}
    metadata["ownerReferences"] = [{"name": owner[0], "uid": owner[1]}]
    containers = [{"name": "c", "image": "nope:1", "state": {}, **(container or {})}]
    return {"kind": "Pod", "metadata": metadata, "status": {"containerStatuses": containers}}


def event(uid, message):
    return {"kind": "Event", "type": "Warning", "involvedObject": {"uid": uid}, "message": message}


def having(kind, message=""):
    return {"conditions": [{"type": kind, "status": "True", "message": message}]}


@pytest.fixture
def look(monkeypatch):
    def with_items(item, *around):
        monkeypatch.setattr(rollouts, "get", lambda _, kinds, *__: list(around) if "pods" in kinds else [item])
        return Rollout(admin=ADMIN, release="r", namespace="home").look()

    return with_items


@pytest.mark.parametrize(
    "item",
    [
        workload("Deployment", **ONE),
        workload("Deployment", **DONE | {"replicas": 2}),  # An upgrade, whose old pod is available.
        workload("DaemonSet", desiredNumberScheduled=1, numberAvailable=1),
        workload("StatefulSet", **ONE),
        workload("Job"),
    ],
)
def test_a_missing_image_is_named_with_its_pod_and_soon_given_up(look, item):
    seen = look(item, pod(MISSING))
    assert (seen.saw.partition(",")[0], seen.patience) == ("web-0 needs nope:1", HOPELESS)


@pytest.mark.parametrize(
    ("items", "kind", "words"),
    [
        ([workload("Deployment", **DONE)], Ready, "rolled out"),
        ([workload("Deployment", release="theirs")], Ready, "rolled out"),
        ([workload("Job", **having("Complete"))], Ready, "rolled out"),
        ([workload("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, availableReplicas=1)], Ready, "rolled out"),
        ([workload("Deployment", **DONE, observedGeneration=0)], NotYet, "pods of web are ready"),
        ([workload("Deployment", **ONE), pod(MISSING, deletionTimestamp="now")], NotYet, "0 of 1 pods"),
        ([workload("Deployment", **ONE), pod(MISSING, owner=("web-api-h", "x"))], NotYet, "0 of 1 pods"),
        ([workload("Deployment", **ONE), pod(CRASHED)], NotYet, "web-0 cannot run nope:1: it exits with status 137"),
        ([workload("Deployment", **ONE), pod(), event("p", "no such secret")], NotYet, "not ready yet: no such secret"),
        ([workload("Deployment", **having("ReplicaFailure", FORBIDDEN))], NotYet, "make its pods: exceeded quota"),
        ([workload("StatefulSet"), event("w", FORBIDDEN)], NotYet, "make its pods: exceeded quota"),
        ([workload("StatefulSet"), pod(MISSING, revision="old")], NotYet, "stuck on its earlier settings"),
        ([workload("Job", **having("Failed", "backoff limit"))], Never, "has failed: backoff limit"),
    ],
)
def test_each_state_of_a_workload_has_its_own_report(look, items, kind, words):
    seen = look(*items)
    assert type(seen) is kind and words in seen.saw
