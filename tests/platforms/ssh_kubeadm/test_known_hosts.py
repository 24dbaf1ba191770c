"""Which keys a known_hosts file vouches for."""

import subprocess

import asyncssh
import pytest

from slipway.errors import SettingError
from slipway.gates.wait import Ready
from slipway.platforms.ssh_kubeadm.operator import known_host_keys
from tests.support.ssh import SERVER, STRANGER, Server, adoption

OURS, THEIRS = SERVER.public, STRANGER.public


def vouched(folder, text, address="cp1.lab.test", port=22):
    (folder / "known_hosts").write_bytes(text.encode("latin-1"))
    try:
        return [it for it in known_host_keys(str(folder / "known_hosts"), "cp1", address, port) if it[0] != "@"]
    except SettingError as refusal:
        assert refusal.path == "hosts.cp1.hostKey"
        return []


@pytest.mark.parametrize(
    "line",
    [
        "other, KEY",
        ",other KEY",
        "one,,two KEY",
        "*.lab.test,!cp1.* KEY",
        "[cp1.lab.test]:2222 KEY",
        "@revoked cp1.lab.test KEY",
        "@unknown cp1.lab.test KEY",
        "# cp1.lab.test KEY",
        "# Caf\xe9",
        "=",
        "|1|broken KEY",
        "cp1.lab.test ssh-ed25519 cut",
    ],
)
def test_such_a_line_neither_vouches_for_the_host_nor_hides_its_own(tmp_path, line):
    line = line.replace("KEY", THEIRS)
    assert vouched(tmp_path, f"{line}\n") == []
    assert vouched(tmp_path, f"{line}\ncp1.lab.test {OURS}\n") == [OURS]


@pytest.mark.parametrize("line", ["cp1.lab.test, KEY", "CP1.Lab.Test KEY", "  a,cp?.*\tKEY a comment\r"])
def test_a_name_is_matched_as_openssh_does(tmp_path, line):
    assert vouched(tmp_path, line.replace("KEY", OURS) + "\n") == [OURS]


def test_a_hashed_name_is_found(tmp_path):
    vouched(tmp_path, f"cp1.lab.test {OURS}\nother {THEIRS}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", tmp_path / "known_hosts"], check=True, capture_output=True)
    assert vouched(tmp_path, (tmp_path / "known_hosts").read_text()) == [OURS]


def test_a_ports_own_key_comes_first_and_a_revocation_holds_under_either_name(tmp_path):
    bare = f"cp1.lab.test {THEIRS}\n"
    assert vouched(tmp_path, f"{bare}[cp1.lab.test]:2222 {OURS}\n", port=2222) == [OURS]
    assert vouched(tmp_path, bare, port=2222) == [THEIRS]
    assert vouched(tmp_path, f"{bare}@revoked [cp1.lab.test]:2222 {THEIRS}\n", port=2222) == []


def test_a_folder_is_named_as_unreadable(tmp_path):
    with pytest.raises(SettingError, match=r"ssh\.knownHosts: .* Is a directory"):
        known_host_keys(str(tmp_path), "cp1", "cp1.lab.test", 22)


@pytest.mark.parametrize(
    ("principal", "more", "is_trusted"),
    [("127.0.0.1", "", True), ("other", "", False), ("127.0.0.1", "@revoked * KEY", False)],
)
def test_an_authority_vouches_for_the_host_that_it_certified(tmp_path, monkeypatch, principal, more, is_trusted):
    key, listen = asyncssh.import_private_key(SERVER.private), asyncssh.listen
    certificate = asyncssh.import_private_key(STRANGER.private).generate_host_certificate(
        key, "h", principals=[principal]
    )
    monkeypatch.setattr(asyncssh, "listen", lambda *at, **how: listen(*at, **how, server_host_certs=[certificate]))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / "known_hosts").write_text(f"@cert-authority *127.0.0.1* {THEIRS}\n{more}\n".replace("KEY", OURS))
    server = Server()
    try:
        server.reply = "ready\nmachine-1\n"
        seen = adoption(server, tmp_path, host_key="").look()
    finally:
        server.close()
    assert OURS in seen.value if is_trusted else (not isinstance(seen, Ready) and seen.link == "host key")
