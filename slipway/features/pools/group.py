"""A node pool of OKE or a node group of EKS, as a roll uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Machine:
    id: str
    zone: str
    address: str = ""  # Where its node is not to be known by the ID.


@dataclass(frozen=True)
class Fleet:
    size: int
    machines: Sequence[Machine]  # Without those that are on their way out.
    trouble: str = ""  # The cloud's word on why one is missing.


class Group(Protocol):
    """`resize` and `remove` ask once, and are called again until they say that it is done."""

    def read(self) -> Fleet: ...

    def resize(self, size: int, least: int, most: int) -> bool: ...

    def remove(self, machine: Machine) -> bool:
        """Ends that machine, and lowers the size by one."""

    def unserved(self, machines: Sequence[Machine]) -> Sequence[Machine]:
        """Those that the ingress balancer does not send requests to yet."""

    def is_backend(self, machine: Machine) -> bool:
        """Whether the balancer has yet to let go of it, in a cloud that would end it regardless."""
