"""The step and the probes of add-ons. Each imports its own work."""

from collections.abc import Callable
from typing import Any

from slipway.runtime.report import report


def _reconcile(data: Any) -> None:
    from slipway.features.addons.reconcile import reconcile
    from slipway.features.addons.spec import Releases

    for kept in reconcile(Releases.model_validate(data), report):
        print(kept.model_dump_json())


PROBES = {
    "addon": "slipway.features.addons.rollout:AddonRollout",
    "running": "slipway.kubernetes.probes.workloads:Running",
    "autoscaling": "slipway.features.addons.autoscaling:Autoscaling",
    "served-certificate": "slipway.features.addons.served:ServedCertificate",
}
VERBS: dict[str, Callable[[Any], None]] = {"addons": _reconcile}
