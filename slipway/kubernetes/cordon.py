"""Cordons that Slipway can tell from anyone else's, so that it lifts only its own."""

import json

from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import NODES, Node

MARK = "slipway-cordoned"


def find(admin: SshHost, name: str) -> Node | None:
    return next(iter(get(admin, NODES, f"--field-selector=metadata.name={name}")), None)


def is_ours(node: Node) -> bool:
    return MARK in node["metadata"].get("annotations", {})


def cordon(admin: SshHost, node: Node) -> None:
    if not node["spec"].get("unschedulable"):
        _patch(admin, node, mark="true", unschedulable=True)


def cordon_by_name(admin: SshHost, name: str) -> None:
    if node := find(admin, name):
        cordon(admin, node)


def uncordon(admin: SshHost, name: str) -> None:
    if (node := find(admin, name)) and is_ours(node):
        _patch(admin, node, mark=None, unschedulable=None)


def _patch(admin: SshHost, node: Node, *, mark: str | None, unschedulable: bool | None) -> None:
    patch = {"metadata": {"annotations": {MARK: mark}}, "spec": {"unschedulable": unschedulable}}
    kubectl(admin, "patch", "node", node["metadata"]["name"], "--type=merge", f"--patch={json.dumps(patch)}")
