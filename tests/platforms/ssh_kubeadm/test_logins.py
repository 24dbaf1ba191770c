"""What a machine's login takes from the operator's SSH config, which the real ssh reads."""

from contextlib import asynccontextmanager

import asyncssh
import pytest

from slipway.errors import SettingError
from slipway.gates.wait import Ready
from slipway.platforms.parse import parse
from slipway.platforms.ssh_kubeadm import live, logins
from slipway.runtime.state import COMMAND, Resource, State
from slipway.ssh import login as hop
from tests.support.graph import build, stack_keys
from tests.support.ssh import CLIENT, SERVER, STRANGER, adoption, server

__all__ = ["server"]

ALIAS = "Host rack_1\n  HostName 192.0.2.11\n  User pat\n  Port 2222\n"


def keys(tmp_path, text, host=None, roles=("control-plane",), **ssh):
    (tmp_path / "ssh config").write_text(text)
    settings = {"configFile": str(tmp_path / "ssh config"), "knownHosts": str(tmp_path / "known_hosts"), **ssh}
    return stack_keys("metal", ssh=settings, hosts={"cp1": {"address": "rack_1", "roles": list(roles), **(host or {})}})


def resolved(settings, state=None):
    return logins.resolve(parse(settings).config, state or State())[0]["cp1"]


def holding(settings):
    record = live.record_of(parse(settings).config, "cp1", resolved(settings))
    return State((Resource(COMMAND, "metal-host-cp1-host-record", {"stdin": record.text()}),))


@pytest.mark.parametrize(
    ("text", "host", "ssh", "expected"),
    [
        (ALIAS, {}, {}, ("192.0.2.11", "pat", 2222)),
        (ALIAS.replace("\n", "\r\n"), {}, {}, ("192.0.2.11", "pat", 2222)),
        (ALIAS, {}, {"user": "root", "port": 22}, ("192.0.2.11", "root", 22)),
        (ALIAS, {"user": "sam", "port": 23}, {"user": "ops"}, ("192.0.2.11", "sam", 23)),
        ("Host other\n  User pat\n", {}, {}, ("rack_1", "root", 22)),
        (ALIAS, {}, {"configFile": "none"}, ("rack_1", "root", 22)),
    ],
)
def test_the_host_comes_before_the_stack_and_that_before_the_ssh_config(tmp_path, text, host, ssh, expected):
    found = resolved(keys(tmp_path, text, host, **ssh))
    assert (found.address, found.user, found.port) == expected


@pytest.mark.parametrize("first", [ALIAS, ""])
@pytest.mark.parametrize("then", ["", "Host *\n  User colleague\n  HostName 192.0.2.99\n"])
def test_a_machine_keeps_the_login_that_it_was_adopted_with(tmp_path, first, then):
    adopted, state = resolved(keys(tmp_path, first)), holding(keys(tmp_path, first))
    assert resolved(keys(tmp_path, then), state) == adopted
    assert resolved(keys(tmp_path, then, {"user": "sam"}), state).user == "sam"


@pytest.fixture
def through_jump(tmp_path, server, monkeypatch):
    @asynccontextmanager
    async def agent():
        yield [asyncssh.import_private_key(CLIENT.private)]

    monkeypatch.setattr(hop, "agent_keys", agent)
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{server.host.port} {SERVER.public}\n")
    return f"{ALIAS}  ProxyJump visitor@Gate:{server.host.port}\nHost Gate\n  HostName 127.0.0.1\n"


def test_a_jump_host_is_verified_and_then_passed_with_the_agent(tmp_path, through_jump, server):
    settings = keys(tmp_path, through_jump)
    proxy = build(settings).command("metal-host-cp1-update").inputs["connection"]["proxy"]
    assert (proxy["host"], proxy["port"], proxy["user"]) == ("127.0.0.1", server.host.port, "visitor")
    assert proxy["hostKey"] == SERVER.public
    assert "privateKey" not in proxy
    state = holding(settings)
    assert resolved(keys(tmp_path, ""), state).jump.user == "visitor"
    assert resolved(keys(tmp_path, through_jump.replace("visitor", "other")), state).jump.user == "other"


@pytest.mark.parametrize(
    ("known", "words"), [("", "no Ed25519 or ECDSA key"), (STRANGER.public, "other than")], ids=["absent", "another"]
)
def test_an_unknown_jump_host_is_refused(tmp_path, through_jump, known, words):
    (tmp_path / "known_hosts").write_text(known and f"127.0.0.1 {known}\n")
    with pytest.raises(SettingError, match=words):
        resolved(keys(tmp_path, through_jump))


@pytest.mark.parametrize(
    ("text", "more", "words"),
    [
        (f"{ALIAS}  ProxyJump a,b\n", {}, "several hops"),
        (f"{ALIAS}  ProxyJump a\nHost a\n  ProxyJump b\n", {}, "several hops"),
        (f"{ALIAS}  ProxyJump a\n", {"roles": ["control-plane", "bastion"]}, "only one host on its way"),
        ("Hots x\n", {}, "ssh does not take .*line 1"),
        ("", {"configFile": "misspelt"}, "misspelt: No such file"),
    ],
)
def test_a_way_that_pulumi_cannot_take_is_refused(tmp_path, text, more, words):
    with pytest.raises(SettingError, match=words):
        resolved(keys(tmp_path, text, **more))


def test_a_proxy_command_is_not_ignored_in_silence(tmp_path):
    (said,) = logins.resolve(parse(keys(tmp_path, f"{ALIAS}  ProxyCommand false\n")).config, State())[1]
    assert "ProxyCommand for cp1" in said.message


def test_the_first_login_uses_the_alias_s_key_file_and_known_hosts(tmp_path, server):
    (tmp_path / "rack_1.key").write_text(CLIENT.private)
    (tmp_path / "more_hosts").write_text(f"rack.one {SERVER.public}\n")
    files = f"IdentityFile {tmp_path}/%n.key\nUserKnownHostsFile {tmp_path}/more_hosts\nHostKeyAlias rack.one\n"
    (tmp_path / "config").write_text(f"Host rack_1\n{files}")
    server.reply = "ready\nid\n"
    own = {"ssh_config": str(tmp_path / "config"), "alias": "rack_1", "look_only": True}
    probe = adoption(server, tmp_path, host_key="", private_key=STRANGER.private).model_copy(update=own)
    assert isinstance(probe.look(), Ready)


def test_a_jump_host_may_be_an_address_and_a_named_file_may_have_any_mode(tmp_path, through_jump):
    settings = keys(tmp_path, through_jump.replace("@Gate", "@127.0.0.1"))
    (tmp_path / "ssh config").chmod(0o666)
    assert resolved(settings).jump.address == "127.0.0.1"


def test_a_pattern_that_sends_the_bastion_through_itself_is_no_second_hop(tmp_path):
    text = f"{ALIAS}  ProxyJump edge\nHost edge\n  HostName 192.0.2.11\n"
    assert resolved(keys(tmp_path, text, roles=["control-plane", "bastion"])).jump is None
