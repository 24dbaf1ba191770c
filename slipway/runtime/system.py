"""What Slipway needs of the operator's machine."""

import os
import shutil

from slipway.errors import SlipwayError


def refuse_windows() -> None:
    if os.name == "nt":
        raise SlipwayError("Slipway's steps need a POSIX shell, which native Windows lacks.", "Run it inside WSL.")


def find_program(name: str, fix: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SlipwayError(f"`{name}` is not on PATH.", fix)
    return path
