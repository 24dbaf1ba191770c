"""What the gates of this checkout's runs saw. A gate that failed leaves nothing in Pulumi's state."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from slipway.runtime.redaction import redact
from slipway.runtime.workspace import Workspace

Outcome = Literal["started", "waiting", "passed", "failed"]
_MOST_BYTES = 2 * 1024 * 1024


@dataclass(frozen=True)
class Entry:
    time: str
    gate: str
    outcome: Outcome
    saw: str

    def __str__(self) -> str:
        return f"{self.time} {self.gate} {self.outcome}: {self.saw}"


def _file(workspace: Workspace) -> Path:
    return workspace.folder() / "gates.jsonl"


def note(workspace: Workspace, gate: str, outcome: Outcome, saw: str) -> None:
    if not workspace.has_stack:
        return
    entry = Entry(datetime.now(UTC).isoformat(timespec="milliseconds"), gate, outcome, redact(saw))
    with suppress(OSError):  # A read-only checkout must not fail a gate.
        file = _file(workspace)
        if file.exists() and file.stat().st_size > _MOST_BYTES:
            file.replace(file.with_suffix(".old"))
        with file.open("a") as stream:
            stream.write(json.dumps(asdict(entry)) + "\n")


def read(workspace: Workspace) -> list[Entry]:
    entries = []
    with suppress(OSError):
        for line in _file(workspace).read_text(errors="replace").splitlines():
            with suppress(ValueError, TypeError):  # A run that was killed may have left half a line.
                entries.append(Entry(**json.loads(line)))
    return entries
