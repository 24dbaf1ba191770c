"""The Kubernetes objects that Slipway reads, with only the fields that it reads. The API leaves empty fields out."""

from typing import Generic, Literal, TypedDict, TypeVar

T = TypeVar("T")
Text = dict[str, str]  # Also for a part of which only strings are read, such as a condition or a taint.


class Owner(TypedDict, total=False):
    apiVersion: str
    kind: str
    name: str
    uid: str
    controller: bool


class Metadata(TypedDict, total=False):
    name: str
    namespace: str
    uid: str
    generation: int
    resourceVersion: str
    labels: Text
    annotations: Text
    finalizers: list[str]
    ownerReferences: list[Owner]
    deletionTimestamp: str


class Status(TypedDict, total=False):
    conditions: list[Text]


class _Base(TypedDict, total=False):
    apiVersion: str
    metadata: Metadata


class Other(_Base, total=False):
    """Of a kind that has no type of its own here."""

    kind: str
    status: Status
    data: Text  # Of a Secret.
    webhooks: list[Text]  # Of a webhook configuration.


class NodeSpec(TypedDict, total=False):
    providerID: str
    unschedulable: bool
    taints: list[Text]


class NodeStatus(Status, total=False):
    addresses: list[Text]
    nodeInfo: Text
    volumesAttached: list[Text]


class Node(_Base, total=False):
    spec: NodeSpec
    status: NodeStatus


class PodVolume(TypedDict, total=False):
    name: str
    persistentVolumeClaim: Text
    ephemeral: object


class Container(TypedDict, total=False):
    env: list[dict[str, object]]


class PodSpec(TypedDict, total=False):
    nodeName: str
    priorityClassName: str
    containers: list[Container]
    volumes: list[PodVolume]


class ContainerState(TypedDict, total=False):
    waiting: Text
    terminated: dict[str, int | str]


class ContainerStatus(TypedDict, total=False):
    name: str
    image: str
    ready: bool
    restartCount: int
    state: ContainerState
    lastState: ContainerState


class PodStatus(Status, total=False):
    phase: str
    initContainerStatuses: list[ContainerStatus]
    containerStatuses: list[ContainerStatus]


class Pod(_Base, total=False):
    kind: Literal["Pod"]
    spec: PodSpec
    status: PodStatus


class UpdateStrategy(TypedDict, total=False):
    type: str
    rollingUpdate: dict[str, int]


class WorkloadSpec(TypedDict, total=False):
    replicas: int
    paused: bool
    suspend: bool
    template: Pod
    updateStrategy: UpdateStrategy
    volumeClaimTemplates: list[Other]


class WorkloadStatus(Status, total=False):
    observedGeneration: int
    replicas: int
    updatedReplicas: int
    availableReplicas: int
    updateRevision: str
    desiredNumberScheduled: int
    updatedNumberScheduled: int
    numberAvailable: int


class Workload(_Base, total=False):
    kind: Literal["Deployment", "DaemonSet", "StatefulSet", "Job"]
    spec: WorkloadSpec
    status: WorkloadStatus


class ServiceStatus(TypedDict, total=False):
    loadBalancer: dict[str, list[Text]]


class Service(_Base, total=False):
    kind: Literal["Service"]
    spec: Text
    status: ServiceStatus


class Ingress(_Base, total=False):
    kind: Literal["Ingress"]


class Claim(_Base, total=False):
    kind: Literal["PersistentVolumeClaim"]
    spec: Text


class VolumeSpec(TypedDict, total=False):
    persistentVolumeReclaimPolicy: str
    claimRef: Text
    csi: Text


class PersistentVolume(_Base, total=False):
    kind: Literal["PersistentVolume"]
    spec: VolumeSpec


class Requirement(TypedDict, total=False):
    key: str
    operator: str
    values: list[str]


class Selector(TypedDict, total=False):
    matchLabels: Text
    matchExpressions: list[Requirement]


class Budget(_Base, total=False):
    kind: Literal["PodDisruptionBudget"]
    spec: dict[str, Selector]
    status: dict[str, int]


class Event(_Base, total=False):
    kind: Literal["Event"]
    type: str
    reason: str
    message: str
    lastTimestamp: str | None
    involvedObject: Text


class SigningSpec(TypedDict, total=False):
    signerName: str
    request: str
    username: str
    groups: list[str]
    usages: list[str]


class SigningRequest(_Base, total=False):
    spec: SigningSpec
    status: dict[str, object]


class Kinds(str, Generic[T]):
    """The names that `kubectl get` takes, with the type of what it lists under them."""


NODES, PODS = Kinds[Node]("nodes"), Kinds[Pod]("pods")


def condition(item: Other | Node | Pod | Workload, kind: str) -> Text:
    status: Status = item.get("status") or {}
    return next((it for it in status.get("conditions", []) if it["type"] == kind), {})


def is_ready(item: Node | Pod) -> bool:
    return condition(item, "Ready").get("status") == "True"
