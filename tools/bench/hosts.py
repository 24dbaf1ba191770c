"""A bastion and a host on loopback, behind a delay. They run nothing: `answer` says what each script would."""

import asyncio
import re
import socket
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

import asyncssh

from slipway import scripts
from slipway.hosts import SshHost
from slipway.keys import generate

CLIENT, SERVER = generate(), generate()
_T = TypeVar("_T")


class Hosts:
    def __init__(
        self, answer: Callable[[str, str], tuple[int, str]], round_trip: float = 0.0, script_seconds: float = 0.0
    ) -> None:
        """`answer` takes a script's name and data, and gives its status and output."""
        self.answer, self._round_trip, self._script_seconds = answer, round_trip, script_seconds
        self.logins: list[asyncssh.SSHServer] = []
        self.admits: Callable[[], bool] = lambda: True
        self.mute: set[asyncio.StreamWriter] = set()
        self._writers: list[asyncio.StreamWriter] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.host = self._call(self._listen())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def cut(self) -> None:
        """Ends every connection, as a restart would."""
        self._loop.call_soon_threadsafe(self._close_connections)

    def silence(self) -> None:
        """Every connection so far carries nothing more, as after a lost NAT entry."""
        self.mute.update(self._writers)

    def _call(self, work: Coroutine[object, object, _T]) -> _T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self) -> SshHost:
        rig = self

        class Server(asyncssh.SSHServer):
            def auth_completed(self) -> None:
                rig.logins.append(self)

            def connection_requested(self, host: str, port: int, *_: object) -> bool:
                if (host, port) != ("127.0.0.1", rig._sshd.get_port()) or not rig.admits():
                    raise asyncssh.ChannelOpenError(asyncssh.OPEN_CONNECT_FAILED, "Connection refused")
                return True

        self._sshd = await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Server,
            server_host_keys=[asyncssh.import_private_key(SERVER.private)],
            authorized_client_keys=asyncssh.import_authorized_keys(CLIENT.public),
            process_factory=self._run,
        )
        self._far = await asyncio.start_server(self._relay, "127.0.0.1", 0, family=socket.AF_INET)
        host = partial(SshHost, address="127.0.0.1", user="u", private_key=CLIENT.private, host_key=SERVER.public)
        bastion = host(name="bastion", port=self._far.sockets[0].getsockname()[1])
        return host(name="admin", port=self._sshd.get_port(), bastion=bastion)

    async def _run(self, process: asyncssh.SSHServerProcess[str]) -> None:
        (name,) = re.findall(r"([\w-]+)'$", process.command or "")
        if not (text := await process.stdin.read()):
            return
        status, said = self.answer(name, text.removeprefix(scripts.source(name)))
        await asyncio.sleep(self._script_seconds)
        (process.stderr if status else process.stdout).write(said)
        process.exit(status)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(self._round_trip)  # TCP's own handshake.
        back, onward = await asyncio.open_connection("127.0.0.1", self._sshd.get_port())
        self._writers += [writer, onward]
        await asyncio.gather(self._carry(reader, onward), self._carry(back, writer))

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def deliver(data: bytes) -> None:
            if writer not in self.mute and not writer.is_closing():
                writer.write(data) if data else writer.close()

        while True:
            data = b""
            with suppress(OSError):
                data = await reader.read(65536)
            self._loop.call_later(self._round_trip / 2, deliver, data)
            if not data:
                return

    def _close_connections(self) -> None:
        for writer in self._writers:
            writer.close()

    async def _close(self) -> None:
        self._far.close()
        self._sshd.close()
        self._close_connections()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=2)
