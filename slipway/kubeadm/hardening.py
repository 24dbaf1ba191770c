"""Hardens a cluster that an earlier release built: first every kubelet, and only then the API servers that verify them.

Each host says what it still lacks, so a run that was cut short resumes, and a hardened cluster is only looked at.
"""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import yaml

from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import api, documents, health, remote, room, shift_traffic
from slipway.kubeadm.hardening_spec import Hardening
from slipway.kubeadm.progress import BUSY_PATIENCE, Progress
from slipway.kubeadm.spec import Machine
from slipway.kubernetes.kubectl import get
from slipway.kubernetes.objects import NODES, is_ready
from slipway.runtime.parallel import SSH_AT_ONCE
from slipway.runtime.report import Report
from slipway.runtime.step import step

_PROGRAMS = {
    "apiServer": "kube-apiserver",
    "controllerManager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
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
    progress = Progress("hardening of the nodes", setting.node_seconds, report, "timeouts.nodes")
    nodes, signer = [*request.workers, *request.control_planes], request.control_planes[0]
    with ThreadPoolExecutor(SSH_AT_ONCE) as pool:
        list(pool.map(lambda member: _ask(member, "etcd-host"), request.etcd))
        answers = list(pool.map(lambda node: _ask(node, "pending", address=node.address), nodes))
    for node, answer in zip(nodes, answers, strict=True):
        if not answer:
            continue
        millicores, mebibytes = map(int, answer.split())
        check_room = partial(room.require, setting.admin, node.node_name, millicores=millicores, mebibytes=mebibytes)
        progress.insist("look a node up", check_room)
        was_ready = node.node_name in _ready_nodes(request, progress).values()  # With `cni: none` it may never be.
        report(f"restarting the kubelet on {node.ssh}, with a signed certificate and a reservation")
        _ask(node, "node", certificate=remote.kubelet_certificate(signer, node))
        progress.until(partial(_verifies, signer, {node.address: node.node_name}))
        if was_ready:
            health.of_node(setting, node, report)
        _ask(node, "hardened")


@step()
def control_plane(request: Hardening, report: Report) -> None:
    progress, planes = (
        Progress("hardening of the control plane", request.setting.api_seconds, report),
        request.control_planes,
    )
    for plane in planes:
        shift_traffic.end(plane)  # An interrupted run may have left one.
        if isinstance(_has_flags(plane), Ready):
            continue
        # Every Node, since one that was joined by hand would lose `kubectl logs` too.
        progress.until(partial(_verifies, plane, _ready_nodes(request, progress)))
        others = [it for it in planes if it != plane]
        progress.until(partial(health.of_control_plane, others, request.etcd or planes))
        report(f"restarting the control plane on {plane.ssh}")
        with shift_traffic.diverted(plane, planes):
            _ask(plane, "set-flags", flags=FLAGS)
            progress.until(partial(_has_flags, plane))
            progress.until(partial(api.server, plane))
    progress.insist("keep kubeadm-config up to date", lambda: _record_flags(planes[0]))


def _ready_nodes(request: Hardening, progress: Progress) -> dict[str, str]:
    """Their names, by the address at which the API server calls them."""
    nodes = progress.insist("list the nodes", lambda: get(request.setting.admin, NODES))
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


def _record_flags(through: Machine) -> None:
    """kubeadm writes the manifests from that, at an upgrade and for a control plane that joins."""
    live = yaml.safe_load(remote.ask(through, "config"))
    if (wanted := documents.hardened(live)) != live:
        remote.ask(through, "patch-config", json.dumps({"data": {"ClusterConfiguration": yaml.safe_dump(wanted)}}))
