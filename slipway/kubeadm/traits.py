"""What the platforms that use kubeadm have in common."""

from slipway.config.short_names import (
    AUTOSCALER,
    CERT_MANAGER,
    CERT_MANAGER_CHART,
    METRICS,
    NO_AUTOSCALER,
    POLICY,
    SYSTEM,
    Chart,
    InNetwork,
    Source,
)
from slipway.config.traits import Capability

CAPABILITIES = Capability.KUBEADM | Capability.VERSION_CHOICE | Capability.POD_RANGE
CNIS = ("flannel", "calico", "none")
ADDONS: dict[str, Source] = {
    METRICS: Chart("https://kubernetes-sigs.github.io/metrics-server", "3.13.1", SYSTEM),
    CERT_MANAGER: CERT_MANAGER_CHART,
    POLICY: InNetwork("calico-system", ("calico-node",), cni="calico"),
    AUTOSCALER: NO_AUTOSCALER,
}
