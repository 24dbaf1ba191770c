"""The `command` plugin dials the SSH agent before each connection, even when it is given a key."""

import os
import socket

from slipway.errors import SlipwayError


def refuse_if_dead() -> None:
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
