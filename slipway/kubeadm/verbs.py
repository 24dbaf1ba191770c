"""The steps that change a live kubeadm cluster. Each imports its own work, and ends by printing its receipt."""

import hashlib
import json
from collections.abc import Callable
from importlib import import_module
from typing import Any

from slipway.runtime.report import report

PREFIX = "kubeadm-change-"


def receipt(data: Any) -> str:
    """Shows the program that a step has passed with this very input."""
    return f"passed ({hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]})"


def _verb(kind: str, module: str, function: str) -> Callable[[Any], None]:
    def run(data: Any) -> None:
        request = getattr(import_module("slipway.kubeadm.change_spec"), kind).model_validate(data)
        getattr(import_module(f"slipway.kubeadm.{module}"), function)(request, report)
        print(receipt(data))

    return run


VERBS = {
    f"{PREFIX}check": _verb("UpgradeCheck", "upgrade", "check"),
    f"{PREFIX}upgrade": _verb("Upgrade", "upgrade", "control_plane"),
    f"{PREFIX}upgrade-workers": _verb("Upgrade", "upgrade", "workers"),
    f"{PREFIX}repair": _verb("Repair", "repair", "repair"),
    f"{PREFIX}drain": _verb("Drain", "remove_node", "empty"),
    f"{PREFIX}workers": _verb("WorkerHandover", "remove_node", "of_workers"),
    f"{PREFIX}control-planes": _verb("ControlPlaneHandover", "replace_control_planes", "of_control_planes"),
    f"{PREFIX}etcd": _verb("EtcdHandover", "replace_control_planes", "of_etcd"),
}
