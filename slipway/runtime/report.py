"""How a step tells the user what it is doing."""

import sys

from slipway.runtime import workspace


def report(line: str) -> None:
    """Pulumi shows each line as the resource's status. Stdout is kept for the step's value."""
    print(workspace.named(line), file=sys.stderr, flush=True)
