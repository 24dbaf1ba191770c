"""SSH and the adoption of a machine, against a server on loopback."""

import subprocess

import pytest

from slipway import scripts, ssh
from slipway.errors import SettingError
from slipway.gates.hosts import Sentinel
from slipway.gates.install import Install, InstallFailed, install
from slipway.gates.wait import Never, NotYet, Ready
from slipway.keys import generate
from slipway.platforms.ssh_kubeadm.reset import Reset, reset
from slipway.runtime.report import Report
from slipway.scripts import Script
from tests.support.ssh import SERVER, STRANGER, adoption, server

__all__ = ["server"]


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
    request, shown = Install(host=server.host, script="packages", lock_seconds=5, data=""), []
    server.reply = "Installing jq\nWaiting for the lock\n"
    install(request, Report(shown.append))
    assert shown == ["Installing jq", "Waiting for the lock"]
    server.complaint = "no resolver\nFix: Name one.\n"
    with pytest.raises(InstallFailed, match=r"h \(127.0.0.1\) says:\nno resolver\nFix: Name one.$"):
        install(request, Report(shown.append))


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
    reset(Reset(host=server.host.model_copy(update={"host_key": STRANGER.public})), Report(said.append))
    assert "NOT reset" in said[0]


def test_data_reaches_a_script_as_text(monkeypatch):
    monkeypatch.setattr(scripts, "source", lambda _: "# it's $(a) script\ncat\n")
    script, data = Script("any"), "$(exit 1) `x` 'é' \"\\\n"
    ran = subprocess.run(
        script.command, shell=True, input=script.stdin(data), capture_output=True, text=True, check=True
    )
    assert ran.stdout == data
