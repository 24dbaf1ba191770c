"""How a step or a command tells the user what it is doing."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from slipway.runtime.workspace import Workspace


def _to_stderr(line: str) -> None:
    """Pulumi shows each line as the resource's status. Stdout is kept for the step's value."""
    with suppress(OSError):  # A terminal that has hung up must not stop a clean-up.
        print(line, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Report:
    """Call it with a status line. What must outlast the line goes into its workspace."""

    write: Callable[[str], None] = _to_stderr
    workspace: Workspace = field(default_factory=Workspace)

    def __call__(self, line: str) -> None:
        self.write(self.workspace.named(line))


SILENT = Report(lambda _: None)
