"""Ends a long wait once its run has failed elsewhere. Pulumi shows an error only when every running step has ended."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from slipway.gates.wait import NotYet, Observation
from slipway.runtime.workspace import Workspace

# Long enough for a gate with a fault of its own to name it in the same run.
_GRACE_SECONDS = 60
_MARKER = "failed"


def announce_failure(workspace: Workspace) -> None:
    with suppress(OSError):
        (workspace.folder() / _MARKER).write_text(str(time.time()))


def unless_run_failed(
    name: str, look: Callable[[], Observation], workspace: Workspace, clock: Callable[[], float] = time.time
) -> Callable[[], Observation]:
    started = clock()

    def probe() -> Observation:
        seen = look()
        if isinstance(seen, NotYet) and started < _failed_at(workspace) < clock() - _GRACE_SECONDS:
            sys.exit(f"Gate {name} stopped waiting, because another step has failed. It last saw: {seen.saw}")
        return seen

    return probe


def _failed_at(workspace: Workspace) -> float:
    with suppress(OSError, ValueError):
        return float((workspace.folder() / _MARKER).read_text())
    return 0
