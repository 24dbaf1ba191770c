"""python3 -m agent REQUEST: `due` for the timer, `now`, `trial` (which deletes nothing) or `status`."""

import fcntl
import json
import os
import shutil
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import BackupFailed, catalog, layout, stores, taking


class Agent:
    def __init__(self, home: Path, root: Path) -> None:
        self._home, self._root, self._failure = home, root, home / "failure.json"
        self._settings = json.loads((home / "settings.json").read_text())

    def answer(self, request: str) -> dict[str, Any]:
        # Neither a host that is being restored nor one that has yet to join has a cluster's data.
        if not (self._root / "etc/slipway/joined").exists():
            raise BackupFailed("this control plane is not in a cluster", "Finish the `pulumi up` or the restore.")
        if request == "status":
            if not (shutil.which("age") and (self._home / "snapshot.sh").exists()):
                raise BackupFailed("a part of the backup agent, or age, is gone", "Run `pulumi up -s STACK`.")
            failure = json.loads(self._failure.read_text()) if self._failure.exists() else None
            latest = self._newest(self._store())
            return {"now": time.time(), "newest": latest and asdict(latest), "failure": failure}
        with (self._home / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Every control plane has a timer, so that any one is enough. The store tells whether it is time.
            latest = self._newest(self._store()) if request == "due" else None
            if latest and time.time() - latest.taken < self._settings["every"]:
                return asdict(latest)
            try:
                made = self._back_up(prune=request != "trial")
            except Exception as failure:
                draft = self._failure.with_suffix(".new")
                draft.write_text(json.dumps({"time": time.time(), "said": described(failure)}))
                draft.replace(self._failure)
                raise
            self._failure.unlink(missing_ok=True)
        return asdict(made)

    def _back_up(self, *, prune: bool) -> catalog.Entry:
        store, work = self._store(), self._home / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(mode=0o700)
        try:
            made = taking.take(self._settings, store, self._home, work, self._root)
        finally:
            shutil.rmtree(work)
        if prune:
            for old in catalog.superseded(self._entries(store), made, self._settings["keep"]):
                store.delete(old.name)
        return made

    def _store(self) -> stores.Store:
        if command := self._settings["command"]:
            return stores.Directory(command)
        return stores.Bucket(stores.s3_client(self._settings["place"]), self._settings["place"])

    def _entries(self, store: stores.Store) -> list[catalog.Entry]:
        return catalog.entries(store.sizes(), self._settings["cluster"]["name"])

    def _newest(self, store: stores.Store) -> catalog.Entry | None:
        authority = layout.authority_id((self._root / layout.AUTHORITY).read_bytes())
        return catalog.newest(self._entries(store), authority, time.time())


def described(failure: Exception) -> str:
    return str(failure) if isinstance(failure, BackupFailed) else f"{type(failure).__name__}: {failure}"


if __name__ == "__main__":
    os.umask(0o077)
    try:
        print(json.dumps(Agent(Path.cwd(), Path("/")).answer(sys.argv[1])))
    except Exception as failure:
        sys.exit(described(failure))
