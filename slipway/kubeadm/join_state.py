"""Asks each host how far its kubeadm init or join has got."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slipway.gates.retry import Retry
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import remote
from slipway.kubeadm.spec import Machine
from slipway.runtime.parallel import side_by_side
from slipway.ssh import SshError


@dataclass(frozen=True)
class JoinState:
    machine: Machine
    busy: bool = False
    joined: bool = False
    has_etcd_data: bool = False
    attempt: str | None = None  # The name of the last init or join that changed the host.
    unreachable: SshError | None = None

    @property
    def holds_etcd(self) -> bool:
        return self.joined or self.has_etcd_data


def of(machine: Machine) -> JoinState:
    try:
        idle, joined, data, attempted, *attempt = remote.ask(machine, "standing").splitlines()
    except SshError as failure:
        return JoinState(machine, unreachable=failure)
    last = "".join(attempt) if attempted == "yes" else None
    return JoinState(machine, busy=idle != "yes", joined=joined == "yes", has_etcd_data=data == "yes", attempt=last)


def survey(machines: Sequence[Machine], retry: Retry) -> list[JoinState]:
    """Waits for any script that an interrupted run left running, since its outcome decides what is left to do."""

    def is_idle() -> Observation:
        found[:] = side_by_side(of, machines)
        if busy := next((it.machine.ssh for it in found if it.busy), None):
            fix = f"See what it waits for: `slipway ssh -s STACK {busy.name} -- sudo journalctl -u kubelet`."
            return NotYet(f"kubeadm from an earlier run is still at work on {busy}", fix)
        return Ready("no earlier run is at work")

    found: list[JoinState] = []
    if not isinstance(is_idle(), Ready):
        replace(retry, seconds=remote.KUBEADM_SECONDS, setting=None).until(is_idle)
    return found


def require_reached(states: Sequence[JoinState]) -> None:
    for state in states:
        if state.unreachable:
            raise state.unreachable
