"""One backup: snapshot, check, encrypt, store, read back."""

import json
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import BackupFailed, catalog, layout
from .stores import Store


def take(settings: Mapping[str, Any], store: Store, home: Path, work: Path, root: Path) -> catalog.Entry:
    now, authority = time.time(), layout.authority_id((root / layout.AUTHORITY).read_bytes())
    snapshot, sealed, copy = work / layout.SNAPSHOT, work / "sealed", work / "copy"
    facts = {**settings["cluster"], **_snapshot(home, work), "taken": int(now)}
    layout.require_whole(snapshot)
    _seal(settings["recipient"], facts, snapshot, root, sealed)
    snapshot.unlink()

    name = catalog.new_name(settings["cluster"]["name"], authority, now)
    try:
        store.put(name, sealed)
        store.get(name, copy)
        if layout.digest(copy) != layout.digest(sealed):
            raise BackupFailed(f"{name} came back other than it was stored", "Check the store and the way to it.")
    except Exception:
        with suppress(Exception):  # Left there, it would pass for the newest good one.
            store.delete(name)
        raise
    return catalog.Entry(int(now), name, authority, sealed.stat().st_size)


def _snapshot(home: Path, work: Path) -> dict[str, Any]:
    done = subprocess.run(["bash", home / "snapshot.sh", work], capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = " ".join(done.stderr.splitlines()[-3:])[-600:]
        raise BackupFailed(f"etcd gave no sound snapshot: {said}", "See that etcd is healthy, and this disk not full.")
    facts: dict[str, Any] = json.loads(done.stdout)
    return facts


def _seal(recipient: str, facts: Mapping[str, object], snapshot: Path, root: Path, sealed: Path) -> None:
    command = ["age", "--recipient", recipient, "--output", str(sealed)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as age:
        assert age.stdin is not None
        with suppress(BrokenPipeError):
            layout.write(age.stdin, facts, snapshot, root)
        said = age.communicate()[1].decode(errors="replace").strip()
    if age.returncode:
        raise BackupFailed(f"age could not encrypt the backup: {said}", "See that this host's disk is not full.")
