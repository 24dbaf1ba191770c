"""Deletes the restored Nodes that match no current machine. A worker that the backup knows keeps running."""

import json
from collections.abc import Mapping
from typing import Any

from slipway.errors import SlipwayError
from slipway.kubeadm.backup import old_machines, remote
from slipway.kubeadm.backup.agent.layout import authority_id
from slipway.gates.retry import Retry
from slipway.kubeadm import api
from slipway.kubeadm.spec import Join, Machine
from slipway.names import POOL_LABEL
from slipway.scripts import Script

_SCRIPT = Script("restore", 600, as_root=True)
Nodes = Mapping[str, Mapping[str, str]]


def remove(request: Join, authority: str, retry: Retry) -> None:
    first = request.machine

    def ask(what: str, **fields: Any) -> str:
        return api.call(retry, what, lambda: remote.ask(first.ssh, _SCRIPT, what, address=first.address, **fields))

    nodes: Nodes = json.loads(ask("list the Nodes", selector=POOL_LABEL))
    # This comes first, or its kubelet would start pods in a range that the Node is about to lose.
    if first.node_name in nodes and not _same_instance(first, nodes[first.node_name]):
        ask("delete Nodes", names=[first.node_name])
        remote.ask(first.ssh, _SCRIPT, "register")
    workers = old_machines.workers(request, retry.report.workspace.stack)
    fits = remote.side_by_side(lambda worker: _keeps_its_node(worker, nodes, authority), workers)
    kept = {first.node_name, *(it.node_name for it, fit in zip(workers, fits, strict=True) if fit)}
    if gone := sorted(nodes.keys() - kept):
        retry.report(f"removing the Nodes of machines that are gone or will join again: {', '.join(gone)}")
        ask("delete Nodes", names=gone)


def _same_instance(machine: Machine, node: Mapping[str, str]) -> bool:
    """A cloud may give a new instance an old one's address, and so its name. A Node's provider ID cannot change."""
    return not (machine.ssh.machine and node["provider"]) or node["provider"].endswith(f"/{machine.ssh.machine.id}")


def _keeps_its_node(worker: Machine, nodes: Nodes, authority: str) -> bool:
    node = nodes.get(worker.node_name)
    try:
        machine_id, _, certificate = remote.ask(worker.ssh, _SCRIPT, "identify", attempts=2).partition("\n")
    except SlipwayError:  # It may be back soon. If it was lost, the steps that follow replace it.
        return True
    same = node and node["machine"] == machine_id and _same_instance(worker, node)
    if same and authority_id(certificate.encode()) == authority:
        return True
    if certificate:
        remote.ask(worker.ssh, _SCRIPT, "clear", id="", mark="")
    return False
