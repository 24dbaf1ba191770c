"""An SSH server on loopback."""

import asyncio
import threading

import asyncssh
import pytest

from slipway.hosts import SshHost
from slipway.keys import generate
from slipway.platforms.ssh_kubeadm.adoption import Adoption

CLIENT, SERVER, STRANGER = generate(), generate(), generate()


class Server:
    """Runs nothing: it answers every command with `reply`."""

    def __init__(self):
        self.reply, self.complaint, self.loop = "", "", asyncio.new_event_loop()
        self.listener = self.loop.run_until_complete(self._listen())
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        port = self.listener.get_port()
        self.host = SshHost(
            name="h", address="127.0.0.1", port=port, user="u", private_key=CLIENT.private, host_key=SERVER.public
        )

    async def _listen(self):
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_host_keys=[asyncssh.import_private_key(SERVER.private)],
            authorized_client_keys=asyncssh.import_authorized_keys(CLIENT.public),
            process_factory=self._answer,
        )

    async def _answer(self, process):
        await process.stdin.read()
        process.stdout.write(self.reply)
        process.stderr.write(self.complaint)
        process.exit(bool(self.complaint))

    def close(self):
        self.loop.call_soon_threadsafe(self.listener.close)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    running = Server()
    yield running
    running.close()


def adoption(server, tmp_path, key_path=None, **host):
    return Adoption(
        host=server.host.model_copy(update=host),
        cluster="c",
        public_key=CLIENT.public,
        runs_kubelet=True,
        private_key_path=key_path,
        known_hosts=str(tmp_path / "known_hosts"),
    )
