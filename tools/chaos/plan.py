"""What a seed decides: which command is interrupted, and where."""

import random
from dataclasses import dataclass

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MOST_PAUSE_SECONDS = 8


@dataclass(frozen=True)
class Plan:
    command: str
    flags: tuple[str, ...]
    resource: int  # Counted from one, in the order in which the command starts on them.
    resources: int
    pause: float  # How long that resource may work before the signal.


def plan(seed: int, resources: int) -> Plan:
    """Multiples of the golden ratio spread any range of seeds evenly over the run. The last resource is spared."""
    share = (seed + 1) // 2 * _GOLDEN_RATIO % 1
    return Plan(
        command="up" if seed % 2 else "destroy",
        flags=() if seed % 5 == 0 else ("--skip-preview",),
        resource=1 + int(share * (resources - 1)),
        resources=resources,
        pause=round(random.Random(seed).uniform(0, _MOST_PAUSE_SECONDS), 1),
    )


def seeds(text: str) -> list[int]:
    """Reads a list such as 1-5,9."""
    found: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        if not (span := range(int(first), int(last if dash else first) + 1)):
            raise ValueError(part)
        found += span
    return list(dict.fromkeys(found))
