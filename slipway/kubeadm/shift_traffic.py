"""Keeps the API whole while one of its servers restarts.

A balancer needs seconds to notice, a target that was taken out of AWS's needs minutes to come back, and the user's own
balancer takes no orders. So the host itself passes its connections on, health checks included.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from slipway.errors import SlipwayError
from slipway.gates.wait import Ready
from slipway.kubeadm import api, remote
from slipway.kubeadm.spec import Machine
from slipway.scripts import lines


def _divert(machine: Machine, peer: str) -> None:
    remote.run(machine.ssh, "divert", lines(machine.address, peer), doing="Diverting the API's traffic")


def end(machine: Machine) -> None:
    _divert(machine, "")


def _serves(machine: Machine) -> bool:
    with suppress(SlipwayError):
        end(machine)  # An interrupted run may have left it pointing back.
        return isinstance(api.server(machine), Ready)
    return False


@contextmanager
def diverted(machine: Machine, control_planes: Sequence[Machine]) -> Iterator[bool]:
    """Gives whether another server was there to take over. Wait for this one's before the block ends."""
    peer = next((it for it in control_planes if it != machine and _serves(it)), None)
    try:
        if peer:
            _divert(machine, peer.address)
        yield peer is not None
    except BaseException:
        with suppress(SlipwayError):
            end(machine)
        raise
    end(machine)
