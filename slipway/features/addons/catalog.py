"""What each short name stands for on each platform."""

from dataclasses import dataclass, field
from typing import Any

from slipway.config.addons import Addon
from slipway.config.model import Config

METRICS, CERT_MANAGER, POLICY, AUTOSCALER = "metrics-server", "cert-manager", "network-policy", "cluster-autoscaler"
SYSTEM = "kube-system"


@dataclass(frozen=True)
class Chart:
    repository: str
    version: str
    namespace: str
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Managed:
    """An add-on that the cloud installs."""

    name: str
    namespace: str
    workloads: tuple[str, ...]


@dataclass(frozen=True)
class InNetwork:
    """A part of the pod network, which is installed with it."""

    namespace: str
    workloads: tuple[str, ...]


@dataclass(frozen=True)
class Manifest:
    url: str  # With {} for the version.
    version: str
    namespace: str


@dataclass(frozen=True)
class Refused:
    reason: str
    fix: str = "Remove it."


Way = Chart | Managed | InNetwork | Manifest | Refused

_CERT_MANAGER_PARTS = ("cert-manager", "cert-manager-cainjector", "cert-manager-webhook")
_CERT_MANAGER_CHART = Chart("oci://quay.io/jetstack/charts", "v1.21.1", CERT_MANAGER, {"crds": {"enabled": True}})
_NO_GROUPS = Refused(
    "its nodes are single machines that Pulumi keeps, and the autoscaler can only resize a cloud's group of nodes",
    "Remove it, and add or remove nodes in the stack's file.",
)
_KUBEADM: dict[str, Way] = {
    METRICS: Chart("https://kubernetes-sigs.github.io/metrics-server", "3.13.1", SYSTEM),
    CERT_MANAGER: _CERT_MANAGER_CHART,
    POLICY: InNetwork("calico-system", ("calico-node",)),
    AUTOSCALER: _NO_GROUPS,
}
WAYS: dict[str, dict[str, Way]] = {
    "aws-kubeadm": _KUBEADM,
    "ssh-kubeadm": _KUBEADM,
    "eks": {
        METRICS: Managed("metrics-server", SYSTEM, (METRICS,)),
        CERT_MANAGER: Managed("cert-manager", CERT_MANAGER, _CERT_MANAGER_PARTS),
        POLICY: InNetwork(SYSTEM, ()),  # A setting of the add-on vpc-cni, which has its own gate.
        AUTOSCALER: Chart("https://kubernetes.github.io/autoscaler", "9.59.0", SYSTEM),
    },
    "oke": {
        METRICS: Managed("KubernetesMetricsServer", SYSTEM, (METRICS,)),
        CERT_MANAGER: Managed("CertManager", CERT_MANAGER, _CERT_MANAGER_PARTS),
        POLICY: Manifest(
            "https://raw.githubusercontent.com/projectcalico/calico/{}/manifests/calico-policy-only.yaml",
            "v3.31.7",
            SYSTEM,
        ),
        AUTOSCALER: Managed("ClusterAutoscaler", SYSTEM, (AUTOSCALER,)),
    },
    "aws-okd": {
        METRICS: Refused("its monitoring stack serves the metrics API already, and two servers cannot share it"),
        CERT_MANAGER: _CERT_MANAGER_CHART,
        POLICY: Refused("OVN enforces network policy already, and Calico cannot run beside it"),
        AUTOSCALER: _NO_GROUPS,
    },
}
SHORT_NAMES = tuple(_KUBEADM)


def short(config: Config) -> dict[str, tuple[Addon, Way]]:
    """The short names in use. With a repository, a name is the user's own chart."""
    addons, ways = dict(config.addons), WAYS[config.platform]
    if config.platform == "oke" and METRICS in addons and not addons[METRICS].repository:
        addons.setdefault(CERT_MANAGER, Addon())  # OKE installs the one only beside the other.
    return {name: (it, ways[name]) for name, it in sorted(addons.items()) if name in ways and not it.repository}


def managed(config: Config) -> dict[str, tuple[Addon, Managed]]:
    return {name: (addon, way) for name, (addon, way) in short(config).items() if isinstance(way, Managed)}


def cloud_cert_manager(config: Config) -> bool | None:
    """Whether the cloud is to run cert-manager. None where it cannot."""
    return CERT_MANAGER in managed(config) if isinstance(WAYS[config.platform][CERT_MANAGER], Managed) else None
