"""What Slipway needs of the operator's machine."""

import os
import shutil
import socket

from slipway.errors import SlipwayError


def refuse_windows() -> None:
    if os.name == "nt":
        raise SlipwayError("Slipway's steps need a POSIX shell, which native Windows lacks.", "Run it inside WSL.")


def find_program(name: str, fix: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SlipwayError(f"`{name}` is not on PATH.", fix)
    return path


def refuse_dead_ssh_agent() -> None:
    """The `command` plugin dials the agent before each connection, even when it is given a key."""
    if not (path := os.environ.get("SSH_AUTH_SOCK")):
        return
    try:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.connect(path)
    except OSError as failure:
        raise SlipwayError(
            f"SSH_AUTH_SOCK names {path}, where no agent answers ({failure.strerror or failure}). "
            "Pulumi's command plugin would fail on every host.",
            "Run `unset SSH_AUTH_SOCK`, or start an agent with `eval $(ssh-agent)`.",
        ) from None
