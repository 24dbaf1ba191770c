"""Runs a script on a host, over a connection that is kept for the next."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from slipway.hosts import SshHost
from slipway.scripts import Script
from slipway.ssh.errors import HANDSHAKE_SECONDS, SshError
from slipway.ssh.pool import ConnectionPool

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection as Connection

_STALE_SECONDS = 5  # For a kept connection to start a command. Then a new one is made.
PERSISTENT = 4  # Attempts, for work that has no gate to repeat it: a busy bastion drops some connections.
_LONGEST_STATUS = 300
T = TypeVar("T")
Progress = Callable[[str], None]


class _NeverBegan(SshError):
    """The script is sent only once its command runs, so none of it has run."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        return self.stderr.strip() or f"exit status {self.status}"


@asynccontextmanager
async def connect(
    host: SshHost,
    also_trust: Sequence[str] = (),
    keys: Sequence[Any] | None = None,
    via: Connection | None = None,
) -> AsyncIterator[Connection]:
    """`keys` replace the stack's key on the last hop. `via` is an open connection to its bastion."""
    async with AsyncExitStack() as stack:
        tunnel = via or (await stack.enter_async_context(connect(host.bastion)) if host.bastion else None)
        yield await stack.enter_async_context(await _open(host, tunnel, also_trust, keys))


async def _open(
    host: SshHost, tunnel: Connection | None, also_trust: Sequence[str] = (), keys: Sequence[Any] | None = None
) -> Connection:
    # Only now: the Pulumi program loads every probe, and asyncssh would be a third of its own time.
    from slipway.ssh.login import open_connection

    return await open_connection(host, tunnel, also_trust, keys)


async def run_on(
    connection: Connection,
    script: Script,
    data: str = "",
    progress: Progress | None = None,
    seconds_to_begin: float | None = None,
) -> Result:
    """`progress` gets each line of the script's output as it comes, in place of the result."""
    import asyncssh

    process = None
    try:
        async with asyncio.timeout(script.seconds + HANDSHAKE_SECONDS):
            async with asyncio.timeout(seconds_to_begin):
                process = await connection.create_process(script.command, errors="replace")
            with suppress(BrokenPipeError):  # A command that has ended already still has its status.
                process.stdin.write(script.stdin(data))
                process.stdin.write_eof()
            stderr = asyncio.ensure_future(process.stderr.read()) if progress else None
            while progress and (line := await process.stdout.readline()):
                progress(line.rstrip()[:_LONGEST_STATUS])
            said = await stderr if stderr else ""
            done = await process.wait()
    except (OSError, asyncssh.Error):
        done = None
    if done is None or done.returncode is None:
        broken = SshError if process else _NeverBegan
        raise broken(
            "session", f"the connection broke while {script.name} ran", "Check that the host is still running."
        )
    return Result(done.returncode, str(done.stdout), said + str(done.stderr))


_pool = ConnectionPool()


def _over(host: SshHost, work: Callable[[Connection], Awaitable[T]], anew: Sequence[str] | None = None) -> T:
    """With `anew`, the last hop is a new login that also trusts those keys. Only the main thread pools connections."""

    async def kept(hop: SshHost) -> Connection:
        tunnel = await kept(hop.bastion) if hop.bastion else None
        return await _pool.to(hop, lambda: _open(hop, tunnel))

    async def session(keeps: bool) -> T:
        if keeps and anew is None:
            return await work(await kept(host))
        via = await kept(host.bastion) if keeps and host.bastion else None
        async with connect(host, anew or (), via=via) as connection:
            return await work(connection)

    if threading.current_thread() is not threading.main_thread():
        return asyncio.run(session(False))
    reused = _pool.get(host) or _pool.get(host.bastion)
    try:
        return _pool.run(session(True))
    except SshError as failure:
        if not failure.silent and failure.link != "session":  # The bastion, if there is one, has just answered.
            raise
        _pool.forget()
        if not (reused and (failure.silent or isinstance(failure, _NeverBegan))):
            raise
    except BaseException:
        _pool.forget()
        raise
    return _over(host, work, anew)


def run(
    host: SshHost,
    script: Script,
    data: str = "",
    *,
    also_trust: Sequence[str] = (),
    attempts: int = 1,
    progress: Progress | None = None,
) -> Result:
    """Only a script that never began is tried again, so it cannot run twice at once."""
    earlier = _pool.get(host)

    def work(connection: Connection) -> Awaitable[Result]:
        return run_on(connection, script, data, progress, _STALE_SECONDS if connection is earlier else None)

    for attempt in range(1, attempts):
        try:
            return _over(host, work, also_trust or None)
        except SshError as failure:
            if failure.link not in ("route", "port"):
                raise
            time.sleep(attempt)
    return _over(host, work, also_trust or None)


def log_in(host: SshHost) -> None:
    _over(host, lambda _: asyncio.sleep(0), anew=())


def host_key_of(connection: Connection) -> str:
    """The one that the login has verified, or that its certificate held."""
    key = connection.get_server_host_key()
    assert key is not None
    return " ".join(key.export_public_key().decode().split()[:2])
