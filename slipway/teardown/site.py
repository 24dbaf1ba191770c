"""What a cloud tells the teardown steps. Every list comes from a listing, since a 404 proves nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Leftover:
    """Something in the stack's network, or with its tags, that Pulumi does not know."""

    id: str
    name: str
    ours: bool  # Provably.
    delete: Callable[[], None] | None  # None while the cloud would not take the call. Repeated until it has gone.
    going: bool = False
    kind: str = ""
    remove: str = ""  # The command with which a user deletes it.

    def __str__(self) -> str:
        return f"{self.kind} {self.name} ({self.id})".lstrip()


@dataclass(frozen=True)
class Storage:
    """The cloud's block volumes. Only a live cluster knows their reclaim policies."""

    driver: str  # The CSI driver whose volume handles are their IDs.
    volumes: Callable[[Collection[str]], Sequence[Leftover]]  # Those with the cluster's tags or one of these IDs.
    # Told whether each volume is to go, before any claim is deleted.
    mark: Callable[[Mapping[str, bool]], None] = lambda _: None


@dataclass(frozen=True)
class Site:
    """A stack's network, as its cloud lists it."""

    cloud: str
    present: Callable[[], Sequence[Leftover]]  # What a cluster may have made. In the sweep, the rest are blockers.
    named_after: Callable[[str, str], bool]  # Whether a name is that of something made for a Service's UID.
    stuck_fix: str
    seconds: int
    foreign: Callable[[], Sequence[Leftover]] = tuple  # What is certain to block, even while hosts and nodes live.
    storage: Storage | None = None
    key: str = ""  # An ID that no earlier stack of this name had.


def listed(leftovers: Iterable[Leftover]) -> str:
    return ", ".join(sorted(map(str, leftovers)))
