"""Shifts API traffic to another control plane while one API server restarts.

The load balancer cannot do it: it takes seconds to notice, AWS takes minutes to register a target again, and Slipway
cannot configure a user's own. So the host forwards its connections, health checks included.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from slipway.errors import SlipwayError
from slipway.gates.wait import Ready
from slipway.kubeadm import api, remote
from slipway.kubeadm.spec import Machine
from slipway.scripts import lines


def _forward(machine: Machine, peer: str) -> None:
    remote.run(machine.ssh, "divert", lines(machine.address, peer), doing="Shifting the API's traffic")


def end(machine: Machine) -> None:
    _forward(machine, "")


def _serves(machine: Machine) -> bool:
    with suppress(SlipwayError):
        end(machine)  # An interrupted run may have left it forwarding to the host that is about to restart.
        return isinstance(api.server(machine), Ready)
    return False


@contextmanager
def away_from(machine: Machine, control_planes: Sequence[Machine]) -> Iterator[bool]:
    """Yields whether another server took over. Before the block ends, wait until this one is ready again."""
    peer = next((it for it in control_planes if it != machine and _serves(it)), None)
    try:
        if peer:
            _forward(machine, peer.address)
        yield peer is not None
    except BaseException:
        with suppress(SlipwayError):
            end(machine)
        raise
    end(machine)
