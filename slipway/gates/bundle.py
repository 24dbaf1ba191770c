"""Writes a bundle: a gzipped tar whose first file is a short summary."""

import io
import os
import re
import tarfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from slipway.errors import SlipwayError
from slipway.gates import history
from slipway.gates.evidence import Collected
from slipway.runtime.redaction import redact
from slipway.runtime.workspace import Workspace

_KEPT = 20
_MOST_LINES = 10
_UNHEALTHY = re.compile(r"\b(NotReady|CrashLoopBackOff|ImagePullBackOff|ErrImagePull|Pending)\b")


@dataclass(frozen=True)
class Bundle:
    path: Path
    summary: str


def save(
    workspace: Workspace, collected: Collected, *, headline: str, secrets: Collection[str], path: Path | None = None
) -> Bundle:
    entries = history.read(workspace)
    files = {
        "SUMMARY.txt": _summary(workspace.stack, headline, collected, entries=entries),
        "gate-history.txt": "".join(f"{entry}\n" for entry in entries),
        **dict(sorted(collected.files.items())),
    }
    files = {name: redact(workspace.named(text), secrets) for name, text in files.items()}
    try:
        path = path or _next_path(workspace.folder())
        with (
            os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream,
            tarfile.open(fileobj=stream, mode="w:gz") as archive,
        ):
            for name, text in files.items():
                content, member = text.encode(errors="replace"), tarfile.TarInfo(name)
                member.size, member.mtime = len(content), int(time.time())
                archive.addfile(member, io.BytesIO(content))
    except OSError as problem:
        cause = f"Cannot write the bundle {problem.filename or path}: {problem.strerror}."
        raise SlipwayError(cause, "Name a new file in a folder that exists, with `slipway gather --output`.") from None
    return Bundle(path, files["SUMMARY.txt"])


def _next_path(folder: Path) -> Path:
    for old in sorted(folder.glob("evidence-*.tar.gz"))[: 1 - _KEPT]:
        old.unlink(missing_ok=True)
    return folder / f"evidence-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.tar.gz"


def _summary(stack: str, headline: str, collected: Collected, *, entries: list[history.Entry]) -> str:
    latest = {entry.gate: entry for entry in entries}
    tables = (collected.files.get(f"cluster/{name}.txt", "") for name in ("nodes", "workloads"))
    rows = [" ".join(row.split()[:5]) for table in tables for row in table.splitlines() if _UNHEALTHY.search(row)]
    sections = {
        "Gates that had not passed when last run here": [
            str(entry).splitlines()[0] for entry in latest.values() if entry.outcome != "passed"
        ],
        "Unhealthy in the cluster": rows,
        "Could not be collected": collected.gaps,
        "Collected": sorted({name.rpartition("/")[0] for name in collected.files}),
    }
    parts = [f"Slipway stack {stack}, {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", headline]
    for title, lines in sections.items():
        more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
        parts += ["\n  ".join([f"{title}:", *lines[:_MOST_LINES], *more])] if lines else []
    return "\n\n".join(filter(None, parts)) + "\n"
