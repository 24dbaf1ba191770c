"""The step and the probes of add-ons. Each imports its own work."""

from collections.abc import Callable
from typing import Any

from slipway.steps.status_line import report


def _reconcile(data: Any) -> None:
    from slipway.addons.reconcile import reconcile
    from slipway.addons.spec import Releases

    for kept in reconcile(Releases.model_validate(data), report):
        print(kept.model_dump_json())


PROBES = {
    "addon": "slipway.addons.rollout:AddonRollout",
    "running": "slipway.gates.workloads:Running",
    "autoscaling": "slipway.addons.autoscaling:Autoscaling",
    "served-certificate": "slipway.addons.served:ServedCertificate",
}
VERBS: dict[str, Callable[[Any], None]] = {"addons": _reconcile}
