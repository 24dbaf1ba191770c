"""Hardens a cluster that an earlier release built: first every kubelet, and only then the API servers that verify them.

Each host says what it still lacks, so a run that was cut short resumes, and a hardened cluster is only looked at.
"""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import partial

from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubeadm import api, documents, health, remote, shift_traffic
from slipway.kubeadm.api import BUSY_PATIENCE
from slipway.kubeadm.change_spec import Hardening
from slipway.kubeadm.spec import Machine
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import NODES, is_ready
from slipway.runtime.parallel import side_by_side
from slipway.runtime.report import Report
from slipway.runtime.step import step

_PROGRAMS = {
    "apiServer": "kube-apiserver",
    "controllerManager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
}
_UNITS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}
FLAGS = {
    _PROGRAMS[section]: [f"--{name}={value}" for name, value in flags.items()]
    for section, flags in documents.HARDENING_FLAGS.items()
}


def _ask(machine: Machine, request: str, **fields: object) -> str:
    data = json.dumps({"request": request, **fields})
    return remote.run(machine.ssh, "kubeadm-hardening", data, doing=f"The hardening request {request!r}")


@step()
def hosts(request: Hardening, report: Report) -> None:
    """One node at a time. A kubelet's restart leaves its pods running."""
    setting = request.setting
    retry = setting.node_retry("hardening of the nodes", report)
    nodes, signer = [*request.workers, *request.control_planes], request.control_planes[0]
    side_by_side(lambda member: _ask(member, "etcd-host"), request.etcd)
    side_by_side(lambda host: _ask(host, "hold-runtime"), [*request.etcd, *nodes])
    answers = side_by_side(lambda node: _ask(node, "pending", address=node.address), nodes)
    for node, answer in zip(nodes, answers, strict=True):
        if not answer:
            continue
        millicores, mebibytes = map(int, answer.split())
        check_room = partial(_require_room, setting.admin, node.node_name, millicores=millicores, mebibytes=mebibytes)
        api.call(retry, "look a node up", check_room)
        was_ready = node.node_name in _ready_nodes(request, retry).values()  # With `cni: none` it may never be.
        report(f"restarting the kubelet on {node.ssh}, with a signed certificate and a reservation")
        _ask(node, "node", certificate=remote.kubelet_certificate(signer, node))
        retry.until(partial(_verifies, signer, {node.address: node.node_name}))
        if was_ready:
            health.of_node(setting, node, report)
        _ask(node, "hardened")


@step()
def control_plane(request: Hardening, report: Report) -> None:
    retry, planes = request.setting.api_retry("hardening of the control plane", report), request.control_planes
    for plane in planes:
        shift_traffic.end(plane)  # An interrupted run may have left its traffic shifted.
        if isinstance(_has_flags(plane), Ready):
            continue
        # Every Node, since one that was joined by hand would lose `kubectl logs` too.
        retry.until(partial(_verifies, plane, _ready_nodes(request, retry)))
        others = [it for it in planes if it != plane]
        retry.until(partial(health.of_control_plane, others, request.etcd or planes))
        report(f"restarting the control plane on {plane.ssh}")
        with shift_traffic.away_from(plane, planes):
            _ask(plane, "set-flags", flags=FLAGS)
            retry.until(partial(_has_flags, plane))
            retry.until(partial(api.server, plane))
    api.call(retry, "keep kubeadm-config up to date", lambda: remote.edit_cluster_config(planes[0], documents.hardened))


def _ready_nodes(request: Hardening, retry: Retry) -> dict[str, str]:
    """Their names, by the address at which the API server calls them."""
    nodes = api.call(retry, "list the nodes", lambda: get(request.setting.admin, NODES))
    return {
        address["address"]: node["metadata"]["name"]
        for node in filter(is_ready, nodes)
        for address in [it for it in node["status"].get("addresses", []) if it["type"] == "InternalIP"][:1]
    }


def _verifies(plane: Machine, nodes: Mapping[str, str]) -> Observation:
    address, _, said = _ask(plane, "unverified", addresses=list(nodes)).partition(" ")
    if not address:
        return Ready(f"{plane.ssh} can verify {len(nodes)} kubelets")
    fix = (
        "See that its kubelet runs, and that the hosts' clocks agree. If Slipway did not join this node, "
        "remove it, or give its kubelet a serving certificate from the cluster's authority."
    )
    return NotYet(f"{plane.ssh} cannot verify the kubelet of the node {nodes[address]}: {said}", fix, BUSY_PATIENCE)


def _has_flags(plane: Machine) -> Observation:
    if not (lacking := _ask(plane, "lacking", flags=FLAGS).split()):
        return Ready(f"the control plane on {plane.ssh} runs with its flags")
    fix = f"Read its log under /var/log/pods: `slipway ssh -s STACK {plane.ssh.name}`."
    return NotYet(f"{lacking[0]} on {plane.ssh} has not started with its new flags", fix)


def _require_room(admin: SshHost, node: str, *, millicores: int, mebibytes: int) -> None:
    """The node's pods must still fit beside the reservation, since a kubelet that starts rejects those that do not."""
    # kubectl adds the requests up as the kubelet does, with init containers, sidecars and overhead.
    described = kubectl(admin, "describe", "node", "--show-events=false", node)
    for resource, needed, unit in (("cpu", millicores, "m"), ("memory", mebibytes, "Mi")):
        allocatable, requested = (_amount(described, it, resource) for it in ("Allocatable", "Allocated resources"))
        if needed and (free := int((allocatable - requested) / _UNITS[unit])) < needed:
            raise SlipwayError(
                f"The node {node} is to reserve {needed}{unit} of {resource} for its kubelet and system, and its "
                f"pods' requests leave only {free}{unit}. Some of them would be stopped, so it was left as it is.",
                f"Lower those requests, or move pods off it: `slipway kubectl -s STACK -- drain {node} "
                "--ignore-daemonsets`. Then run `pulumi up -s STACK`, and uncordon the node.",
            )


def _amount(described: str, section: str, resource: str) -> Decimal:
    found = re.search(rf"(?ms)^{section}:$.*?^ +{resource}:? +([0-9.]+(?:e[0-9]+)?)([A-Za-z]*)", described)
    if not found:
        raise SlipwayError(f"kubectl describes a node without its {resource}.", "Report this as a bug in Slipway.")
    return Decimal(found[1]) * _UNITS[found[2]]
