"""Backups' names, which tell whose they are and when they were taken without a key."""

import calendar
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

_STAMP = "%Y%m%dT%H%M%SZ"
_CLOCKS_DIFFER = 300


@dataclass(frozen=True, order=True)
class Entry:
    taken: int
    name: str
    authority: str  # Tells apart clusters of one name, such as a stack before and after a destroy.
    size: int


def new_name(cluster: str, authority: str, now: float) -> str:
    # Two control planes may begin in the same second.
    return f"{cluster}-{time.strftime(_STAMP, time.gmtime(now))}-{authority}-{secrets.token_hex(2)}.tar.age"


def entries(sizes: Mapping[str, int], cluster: str) -> list[Entry]:
    """Those of these files that are backups of a cluster with this name, the oldest first."""
    found = []
    for name, size in sizes.items():
        if parts := re.fullmatch(
            rf"{re.escape(cluster)}-([0-9]{{8}}T[0-9]{{6}}Z)-([0-9a-f]{{8}})-[0-9a-f]{{4}}\.tar\.age", name
        ):
            with suppress(ValueError):
                found.append(Entry(calendar.timegm(time.strptime(parts[1], _STAMP)), name, parts[2], size))
    return sorted(found)


def newest(found: Sequence[Entry], authority: str, now: float) -> Entry | None:
    """One from a clock that ran ahead must not put off every later backup."""
    return max((it for it in found if it.authority == authority and it.taken <= now + _CLOCKS_DIFFER), default=None)


def superseded(found: Sequence[Entry], verified: Entry, keep: int) -> list[Entry]:
    """Only what is older than a backup that was just read back, so that two hosts cannot delete each other's."""
    older = sorted((it for it in found if it.authority == verified.authority and it < verified), reverse=True)
    return older[keep - 1 :]
