"""The question before a command does what cannot be undone."""

from contextlib import suppress

from slipway.errors import SlipwayError


def confirm(what: str, name: str) -> None:
    with suppress(EOFError, KeyboardInterrupt):
        if input(f"Type {name} to go on: ").strip() == name:
            return
    raise SlipwayError(f"The {what} was not confirmed, so nothing was changed.", "Type the name, or pass --yes.")
