"""The steps and probes that only EKS has. Each imports its own work."""

from collections.abc import Callable
from typing import Any

from slipway.runtime.report import report


def _kubeconfig(data: Any) -> None:
    from slipway.platforms.eks.kubeconfig import AdminKubeconfig

    AdminKubeconfig.model_validate(data).write()


def _sweep(data: Any) -> None:
    from slipway.platforms.eks.sweep import Remains

    Remains.model_validate(data).clear(report)


PROBES = {
    "eks-access-entry": "slipway.platforms.eks.identity:AccessEntry",
    "eks-node-groups": "slipway.platforms.eks.probes:NodeGroups",
    "eks-addons": "slipway.platforms.eks.probes:Addons",
}
VERBS: dict[str, Callable[[Any], None]] = {"eks-kubeconfig": _kubeconfig, "eks-sweep": _sweep}
