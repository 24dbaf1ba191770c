"""The health checks that a change must pass before it moves on to the next node."""

from collections.abc import Sequence
from dataclasses import replace

from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import api, etcd, etcd_members, remote
from slipway.kubeadm.api import PATIENCE
from slipway.kubeadm.change_spec import Context
from slipway.kubeadm.spec import Machine
from slipway.kubernetes.probes.node_health import NodeHealth
from slipway.runtime.report import Report


def of_node(setting: Context, machine: Machine, report: Report, *, version: str = "", boot_id: str = "") -> None:
    def look() -> Observation:
        # Ask the host, since a Node stays Ready for most of a minute after its kubelet stops.
        if remote.ask(machine, "kubelet") != "yes":
            fix = f"Read its log: `slipway ssh -s STACK {machine.ssh.name} -- sudo journalctl -u kubelet`."
            return NotYet(f"the kubelet of the node {machine.node_name} keeps stopping on {machine.ssh}", fix, PATIENCE)
        return NodeHealth(admin=setting.admin, nodes=[machine.node_name], version=version, boot_id=boot_id).look()

    setting.node_retry(f"health of {machine.ssh.name}", report).until(look, passes=3)


def of_control_plane(servers: Sequence[Machine], members: Sequence[Machine]) -> Observation:
    """Whether these API servers and etcd members are all healthy, so that another may go down."""
    for machine in servers:
        if not isinstance(seen := api.server(machine), Ready):
            return seen
    return etcd.health(members)


def before_upgrade(
    setting: Context, nodes: Sequence[Machine], *, servers: Sequence[Machine], members: Sequence[Machine]
) -> Observation:
    """It gives up early: nothing has been restarted yet, so a fault is unlikely to heal."""
    seen = of_control_plane(servers, members)
    if isinstance(seen, Ready):
        hosts = {it.peer_url for it in members}
        if lost := next((it for it in etcd_members.listed(members[0]) if it.peer_url not in hosts), None):
            fix = "Set kubernetes.version back, run `pulumi up --refresh -s STACK`, and upgrade after that."
            return NotYet(f"etcd's member at {lost.peer_url} is lost, so it has none to spare for a restart", fix, 0)
        seen = NodeHealth(admin=setting.admin, nodes=[it.node_name for it in nodes]).look()
    return replace(seen, patience=4 * PATIENCE) if isinstance(seen, NotYet) and seen.patience is None else seen
