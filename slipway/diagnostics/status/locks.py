"""The lock that Pulumi leaves on a stack when it is killed."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from slipway.config.problems import Problem, error, warning
from slipway.runtime.backend import backend_folder, backend_url, stacks
from slipway.runtime.state import State

_FIX = "If no run is under way, release it with `pulumi cancel -s STACK`."


def locks(stack: str, state: State) -> Iterator[Problem]:
    url = backend_url()
    if folder := backend_folder(url):
        yield from _in_folder(folder, stack, state.project)
    elif urlsplit(url).scheme in ("http", "https"):
        listed = stacks()
        if any(it.get("updateInProgress") and it["name"].endswith(stack.rpartition("/")[2]) for it in listed):
            yield error("lock", "state", "Pulumi Cloud has an update of this stack in progress.", _FIX)
    elif state.pending:
        message = f"a run that did not end probably left a lock under {url.partition('?')[0]}/.pulumi/locks."
        yield warning("lock", "state", message, _FIX)


def _in_folder(backend: Path, stack: str, project: str) -> Iterator[Problem]:
    name, root = stack.rpartition("/")[2], backend / ".pulumi" / "locks"
    # The second is the layout from before stacks were kept by project.
    for file in sorted([*root.glob(f"organization/{project or '*'}/{name}/*.json"), *root.glob(f"{name}/*.json")]):
        holder = "a run that left no name"
        with suppress(OSError, ValueError, KeyError):
            lock = json.loads(file.read_text())
            holder = f"{lock['username']}@{lock['hostname']} (pid {lock['pid']}) since {lock['timestamp'][:19]}"
        yield error("lock", "state", f"the stack is locked by {holder}: {file}", _FIX)
