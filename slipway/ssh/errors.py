"""Which link of the way to a host has failed."""

from typing import Literal

from slipway.errors import SlipwayError
from slipway.hosts import SshHost

HANDSHAKE_SECONDS = 40

Link = Literal["name", "route", "port", "host key", "login", "session"]


class SshError(SlipwayError):
    """`link` is the first part of the way that failed, and `hop` the host at which it did."""

    def __init__(self, link: Link, cause: str, fix: str, hop: SshHost | None = None, *, silent: bool = False) -> None:
        super().__init__(cause, fix)
        self.link = link
        self.hop = hop
        self.silent = silent  # Nothing at all came back.


class LockedOut(SshError):
    """The host's firewall does not admit this machine's address."""
