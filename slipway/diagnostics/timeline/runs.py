"""The runs of `pulumi up` that a stack's history lists."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from slipway.errors import SlipwayError
from slipway.runtime.state import ask_pulumi

_MOST = 50


@dataclass(frozen=True)
class Run:
    started: datetime
    ended: datetime
    result: str

    def holds(self, moment: datetime) -> bool:
        return self.started <= moment < self.ended + timedelta(seconds=1)  # History drops the fraction.

    def seconds_to(self, moment: datetime) -> float:
        return (moment - self.started).total_seconds()


def read_runs(stack: str) -> list[Run]:
    """The newest first."""
    result = ask_pulumi("stack", "history", "--json", f"--page-size={_MOST}", f"--stack={stack}")
    if result.returncode:
        cause = f"Cannot read the history of the stack {stack}: {result.stderr.strip()}"
        raise SlipwayError(cause, "Check that `pulumi stack history -s STACK` works.")
    return [
        Run(
            datetime.fromisoformat(entry["startTime"]),
            datetime.fromisoformat(entry["endTime"]) if entry.get("endTime") else datetime.now(UTC),
            entry.get("result", "in-progress"),
        )
        for entry in json.loads(result.stdout)
        if entry["kind"] == "update"
    ]
