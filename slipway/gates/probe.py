"""What every probe has in common, and the gate that a step is handed."""

from abc import abstractmethod
from collections.abc import Callable

from slipway.gates.reach import explain
from slipway.gates.wait import Observation
from slipway.payload import Payload
from slipway.ssh import SshError


class Probe(Payload):
    @abstractmethod
    def observe(self) -> Observation: ...

    def look(self) -> Observation:
        """As `observe`, with a diagnosis for a host that cannot be reached."""
        return diagnosed(self.observe)

    def glance(self) -> Observation:
        """One look that leaves everything as it was, for `slipway status`."""
        return diagnosed(self.observe, at_once=True)

    def evidence(self) -> dict[str, str]:
        """Files for a bundle, by name."""
        return {}


def diagnosed(observe: Callable[[], Observation], *, at_once: bool = False) -> Observation:
    try:
        return observe()
    except SshError as failure:
        return explain(failure, at_once=at_once)
