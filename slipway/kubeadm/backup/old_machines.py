"""The machines that state held before a restore's run, reached through the current bastion."""

from collections.abc import Iterator, Sequence

from slipway.hosts import SshHost
from slipway.kubeadm.live import Inventory
from slipway.kubeadm.spec import Join, Machine
from slipway.kubernetes.stored import Stored
from slipway.names import ROLE_TAG
from slipway.kubeadm.live import HostRecord
from slipway.runtime.state import Resource, State, read_state


def workers(request: Join, stack: str) -> list[Machine]:
    """Any worker that is not among these is new, and joins as usual."""
    state = read_state(stack, show_secrets=True)
    joined = Inventory.of(Stored.in_state(state)).workers
    replaced = _instances(state, state.replaced, name=request.cluster.name, role="worker")
    known = {it.address: it for it in (*replaced, *joined)}
    return [it.model_copy(update={"ssh": _reached(it.ssh, request)}) for it in known.values()]


def outgoing_control_planes(request: Join, stack: str) -> list[SshHost]:
    """Lost, replaced or scaled away. Pulumi deletes them, and their load balancer targets, only at the end of the run.

    A rolling update joins machines in its own step, so a failed one leaves control planes that no join step names.
    """
    state = read_state(stack, show_secrets=True)
    stored = Stored.in_state(state)
    instances = _instances(state, [*state.replaced, *state.resources], name=request.cluster.name, role="control-plane")
    taken = [it.name for it in HostRecord.all(state) if "control-plane" in it.roles]
    hosts = [it.ssh for it in (*instances, *Inventory.of(stored).control_planes)]
    hosts += [host for name, host in stored.hosts.items() if name in taken]
    staying = {it.ssh.address for it in request.control_planes}
    return [_reached(it, request) for it in {it.address: it for it in hosts}.values() if it.address not in staying]


def _instances(state: State, resources: Sequence[Resource], *, name: str, role: str) -> Iterator[Machine]:
    """Every machine of one name has the same host key."""
    hosts = Stored.in_state(state).hosts
    for it in resources:
        like, address = hosts.get(it.name.removeprefix(f"{name}-")), it.outputs.get("privateIp")
        if like and address and it.inputs.get("tags", {}).get(ROLE_TAG) == role:
            cloud = like.machine and like.machine.model_copy(update={"id": it.id})
            ssh = like.model_copy(update={"address": address, "machine": cloud})
            yield Machine(ssh=ssh, address=address, node_name=it.outputs["privateDns"])


def _reached(host: SshHost, request: Join) -> SshHost:
    return host.model_copy(update={"bastion": request.machine.ssh.bastion})
