"""SSH and the adoption of a machine, against a server on loopback."""

import asyncio
import subprocess
import threading

import asyncssh
import pytest

from slipway import scripts, ssh
from slipway.errors import SettingError
from slipway.gates.hosts import Sentinel
from slipway.gates.install import Install, InstallFailed
from slipway.gates.wait import Never, NotYet, Ready
from slipway.hosts import SshHost
from slipway.keys import generate
from slipway.platforms.ssh_kubeadm.adoption import Adoption
from slipway.platforms.ssh_kubeadm.reset import Reset
from slipway.scripts import Script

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


@pytest.mark.parametrize(
    ("change", "link"), [({"host_key": STRANGER.public}, "host key"), ({"private_key": STRANGER.private}, "login")]
)
def test_the_broken_link_is_named(server, change, link):
    with pytest.raises(ssh.SshError) as failure:
        ssh.log_in(server.host.model_copy(update=change))
    assert failure.value.link == link


def test_the_bastions_key_is_verified_too(server):
    bastion = server.host.model_copy(update={"name": "bastion", "host_key": STRANGER.public})
    with pytest.raises(ssh.SshError, match=r"bastion .* host key"):
        ssh.log_in(server.host.model_copy(update={"bastion": bastion}))


@pytest.mark.parametrize(
    ("reply", "kind"), [("ready\n", Ready), ("waiting\npip\n", NotYet), ("failed\nno space\n", Never), ("", NotYet)]
)
def test_only_the_sentinel_means_ready(server, reply, kind):
    server.reply = reply
    assert type(Sentinel(host=server.host).look()) is kind


def test_an_install_shows_its_progress_and_fails_with_the_script_s_own_fix(server):
    install, shown = Install(host=server.host, script="packages", lock_seconds=5, data=""), []
    server.reply = "Installing jq\nWaiting for the lock\n"
    install.run(shown.append)
    assert shown == ["Installing jq", "Waiting for the lock"]
    server.complaint = "no resolver\nFix: Name one.\n"
    with pytest.raises(InstallFailed, match=r"h \(127.0.0.1\) says:\nno resolver\nFix: Name one.$"):
        install.run(shown.append)


def adoption(server, tmp_path, key_path=None, **host):
    return Adoption(
        host=server.host.model_copy(update=host),
        cluster="c",
        public_key=CLIENT.public,
        runs_kubelet=True,
        private_key_path=key_path,
        known_hosts=str(tmp_path / "known_hosts"),
    )


def test_a_machine_that_nothing_vouches_for_is_refused(server, tmp_path):
    with pytest.raises(SettingError, match=r"hosts\.h\.hostKey"):
        adoption(server, tmp_path, host_key="").look()


def test_known_hosts_vouches_for_a_machine(server, tmp_path):
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{server.host.port} {SERVER.public}\n")
    server.reply = "ready\nmachine-1\n"
    assert SERVER.public in adoption(server, tmp_path, host_key="").look().value


def test_a_missing_agent_a_missing_key_and_a_refused_key_are_three_errors(server, tmp_path):
    unadopted = {"private_key": STRANGER.private}
    with pytest.raises(SettingError, match="no SSH agent"):
        adoption(server, tmp_path, **unadopted).look()
    with pytest.raises(SettingError, match="No such file"):
        adoption(server, tmp_path, str(tmp_path / "key"), **unadopted).look()
    (tmp_path / "key").write_text(generate().private)
    assert "refuses" in adoption(server, tmp_path, str(tmp_path / "key"), **unadopted).look().saw


def test_a_machine_that_cannot_be_entered_does_not_block_a_destroy(server):
    said = []
    Reset(host=server.host.model_copy(update={"host_key": STRANGER.public})).run(said.append)
    assert "NOT reset" in said[0]


def test_data_reaches_a_script_as_text(monkeypatch):
    monkeypatch.setattr(scripts, "source", lambda _: "# it's $(a) script\ncat\n")
    script, data = Script("any"), "$(exit 1) `x` 'é' \"\\\n"
    ran = subprocess.run(
        script.command, shell=True, input=script.stdin(data), capture_output=True, text=True, check=True
    )
    assert ran.stdout == data
