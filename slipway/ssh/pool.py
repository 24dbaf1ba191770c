"""SSH connections that last as long as their process. A login through a bastion is a dozen round trips."""

from __future__ import annotations

import asyncio
import atexit
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from slipway.hosts import SshHost

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection

T = TypeVar("T")


class ConnectionPool:
    """For one thread. Nothing is read from a connection between calls, so any of them may have died meanwhile."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._open: dict[str, SSHClientConnection] = {}
        atexit.register(self._hang_up)

    def get(self, host: SshHost | None) -> SSHClientConnection | None:
        return self._open.get(host.model_dump_json()) if host else None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    async def to(self, host: SshHost, log_in: Callable[[], Awaitable[SSHClientConnection]]) -> SSHClientConnection:
        key = host.model_dump_json()  # With its keys and its bastion, so that no check is skipped.
        if key not in self._open:
            self._open[key] = await log_in()
        return self._open[key]

    def forget(self) -> None:
        self._hang_up()
        self._runner.close()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def _hang_up(self) -> None:
        async def close() -> None:
            while self._open:  # The last first, since it may run through an earlier one.
                self._open.popitem()[1].close()
                await asyncio.sleep(0)

        if self._open:
            self.run(close())
