"""Takes nodes out of the cluster while their machines still run. Pulumi deletes those only after every step passed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from slipway.errors import SlipwayError
from slipway.kubeadm import health, membership, remote
from slipway.kubeadm.change_spec import Context, Drain, ReplaceWorkers
from slipway.kubeadm.progress import Progress
from slipway.kubeadm.spec import AdminKubeconfig, Machine
from slipway.kubernetes import cordon
from slipway.kubernetes.drain import drain
from slipway.kubernetes.kubectl import kubectl
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.ssh import SshError


@step("change")
def empty(request: Drain, report: Report) -> None:
    """All that it does is undone if it fails, so the config can be set back."""
    setting = request.setting
    if request.control_planes:
        membership.give_kubeconfig(AdminKubeconfig(admin=setting.admin, control_planes=request.control_planes), report)
    progress = Progress("nodes that leave", setting.api_seconds, report)
    names = [it.node_name for it in request.outgoing if not _is_superseded(setting, it, progress)]
    try:
        for name in names:  # All of them first, so that no pod moves twice.
            progress.insist("cordon a node", partial(cordon.cordon_by_name, setting.admin, name))
        for name in names:
            drain(setting.admin, name, setting.drain_seconds, report)
    except SlipwayError:
        with suppress(SlipwayError):
            for name in names:
                cordon.uncordon(setting.admin, name)
        raise


@step("change")
def of_workers(request: ReplaceWorkers, report: Report) -> None:
    if request.successor:
        health.of_node(request.setting, request.successor, report)
    for machine in request.outgoing:
        retire(request.setting, machine, request.successor, report)


def retire(
    setting: Context,
    machine: Machine,
    successor: Machine | None,
    report: Report,
    leave_etcd: Callable[[], None] = lambda: None,
) -> None:
    progress = Progress(f"removal of {machine.ssh}", setting.node_seconds, report, "timeouts.nodes")
    if _is_superseded(setting, machine, progress):
        return
    drain(setting.admin, machine.node_name, setting.drain_seconds, report)
    if cloud := setting.cloud:
        progress.until(lambda: cloud.release(machine.address, successor.address if successor else ""))
    leave_etcd()
    clear(machine)
    delete = ("delete", "node", machine.node_name, "--ignore-not-found")
    progress.insist("delete a Node", lambda: kubectl(setting.admin, *delete))
    if successor:
        stop(setting, machine, report)


def clear(machine: Machine) -> None:
    """So that its kubelet cannot register it again. A dead host has no need."""
    if machine.ssh.host_key:
        with suppress(SshError):
            remote.ask(machine, "clear")


def stop(setting: Context, machine: Machine, report: Report) -> None:
    if setting.cloud and machine.ssh.machine:
        setting.cloud.stop(machine.ssh.machine.id, report)


def _is_superseded(setting: Context, machine: Machine, progress: Progress) -> bool:
    """Whether it was lost, and a new machine has been given its address, and with that its name."""
    node = progress.insist("look a node up", lambda: cordon.find(setting.admin, machine.node_name))
    runs_on = node["spec"].get("providerID", "").rpartition("/")[2] if node else ""
    return bool(runs_on and machine.ssh.machine and runs_on != machine.ssh.machine.id)
