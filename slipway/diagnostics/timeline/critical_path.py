"""The chain of work that decided when a run ended. Its times may be measured or modelled."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Step = TypeVar("Step", bound=Hashable)


def critical_path(
    waits_for: Mapping[Step, Iterable[Step]], ends: Mapping[Step, float], last: Step | None = None
) -> list[Step]:
    """In order of time, up to `last` or else the step that ended last. Each step follows the one that held it longest.

    A step that is not in `ends` did not run, and so held up nothing.
    """
    path: list[Step] = []
    candidates = list(ends) if last is None else [last]
    while candidates:
        path.append(max(candidates, key=ends.__getitem__))
        candidates = [step for step in waits_for.get(path[-1], ()) if step in ends and step not in path]
    return path[::-1]
