"""`me`: its look-up, where it ends up, and what an operator whose address has changed is told."""

import asyncio
import http.client
import json
from datetime import date
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from unittest.mock import patch

import pulumi
import pytest

from slipway import ssh
from slipway.cli import shell
from slipway.errors import SlipwayError
from slipway.features.access import preflight
from slipway.hosts import SshHost
from slipway.keys import generate
from slipway.machines import CloudMachine, MachineFacts
from slipway.platforms.parse import parse
from slipway.runtime.workspace import Workspace
from slipway.ssh import login, public_address
from slipway.ssh.public_address import _ask
from tests.support import graph
from tests.support.config import SHIPPED, check_file, errors, problems, source
from tests.support.loopback import own_address
from tests.support.oci_mocks import TENANCY, OciMocks
from tools.bench.programs import graph_of

HOME, AWAY = "198.51.100.10", "192.0.2.77"
KEY = generate()
BASTION = SshHost(
    name="bastion",
    address="203.0.113.1",
    user="slipway",
    private_key=KEY.private,
    host_key=KEY.public,
    machine=CloudMachine(cloud="aws", id="i-1", settings={}),
)


def dev(answer, state=None, **changes):
    with own_address(answer):
        return graph.build(graph.stack_keys("dev", **changes) | TENANCY, OciMocks(), state)


def admitted(built, flow):
    rules = [it.inputs for it in built.nodes.values() if f"-{flow}-from-" in it.name]
    return [rule.get("cidrIpv4") or rule["source"] for rule in rules]


@pytest.mark.parametrize("stack", SHIPPED)
def test_no_shipped_stack_is_open_to_the_world_or_out_of_support(stack):
    assert [it for it in problems(stack, date(2026, 12, 31)) if it.check in ("open-access", "support")] == []


@pytest.mark.parametrize("stack", ["dev", "aws-dev", "eks", "okd"])
def test_the_rules_hold_the_address_and_come_before_every_login(stack):
    public = {} if stack == "dev" else {"publicApi": True}
    built = graph_of(stack, access={"allowedCidrs": ["Me", f"{HOME}/32"], **public})
    assert admitted(built, "bastion-ssh") == [f"{HOME}/32"] and f"{HOME}/32" in admitted(built, "ingress-https")
    assert '"me"' not in json.dumps([it.inputs for it in built.nodes.values()])
    (rule,) = [it for it in built.nodes.values() if "-bastion-ssh-from-" in it.name]
    logins = [it for it in built.of_type(":Command") if it.script or "private_key" in it.inputs.get("stdin", "")]
    assert logins and [it.name for it in logins if rule not in built.before(it)] == []


def test_each_run_looks_again_and_says_who_is_shut_out():
    first = dev(HOME, access={"allowedCidrs": "0.0.0.0/0", "ingressCidrs": "me"})
    assert f"{HOME}/32" in admitted(first, "ingress-https")
    config = parse(graph.stack_keys("dev")).config
    (notice,) = preflight.notices(config, first.as_state())
    assert f"bastion and ingress will admit {HOME}/32, and no longer 0.0.0.0/0" in notice.message
    moved = dev(AWAY)
    assert admitted(moved, "bastion-ssh") == [f"{AWAY}/32"]
    assert list(preflight.notices(config, moved.as_state())) == []


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("2001:db8::1", "no IPv6"),
        ("<html>Log in to the hotel", "no address"),
        ("", "no address"),
        ("0.0.0.0/0", "no address"),
        ("0.0.0.0", "not a public"),
        ("10.1.2.3", "not a public"),
    ],
)
def test_a_useless_answer_stops_the_run(answer, words):
    with pytest.raises(pulumi.RunError, match=rf"(?s)nothing was changed.*access\.allowedCidrs: `me`.*{words}.*Fix"):
        dev(answer)


def test_the_service_is_asked_again_and_never_through_a_proxy(monkeypatch):
    statuses = [503, 200, 503, 503, 503]

    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0))
            self.end_headers()
            self.wfile.write(f"{HOME}\n".encode())

    def connect(host, **options):
        assert host == "checkip.amazonaws.com"
        return http.client.HTTPConnection(*server.server_address, **options)

    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    monkeypatch.setattr(http.client, "HTTPSConnection", connect)
    monkeypatch.setattr(public_address, "_ask", _ask)
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        assert str(public_address.look_up()) == HOME
        with pytest.raises(SlipwayError, match="HTTP status 503"):
            public_address.look_up()
        server.shutdown()
    with pytest.raises(SlipwayError, match=r"(?s)refused.*in place of `me`"):
        public_address.look_up()


def test_nothing_is_asked_offline_or_without_me(tmp_path):
    with patch.object(public_address, "_ask", side_effect=AssertionError):
        assert check_file(tmp_path, source("dev").encode())["config"]["access"]["allowedCidrs"] == ["me"]
        graph.build(graph.stack_keys("dev", access={"allowedCidrs": f"{AWAY}/32"}) | TENANCY, OciMocks())


@pytest.mark.parametrize("key", ["allowedCidrs", "ingressCidrs"])
def test_a_protected_stack_must_name_its_ranges(key):
    assert "`protect` forbids" in errors("prod", access={"allowedCidrs": "192.0.2.0/24", key: "me"})[f"access.{key}"]


def test_me_is_no_range_of_the_clusters_own_and_does_not_serve_a_pipeline():
    assert "not an IPv4 range" in errors("dev", network={"cidr": "me"})["network.cidr"]
    found = problems("dev", access={"allowedCidrs": "me", "tunnelUsers": {"ci": KEY.public}})
    assert any("tunnel users reach the bastion from your own address alone" in it.message for it in found)


@pytest.fixture
def behind_nat(monkeypatch):
    """A silent bastion. The result lists the ranges that it admits."""

    async def silence(*_, **__):
        raise TimeoutError

    ranges = [f"{AWAY}/32"]
    monkeypatch.setattr(login.asyncssh, "connect", silence)
    monkeypatch.setattr(public_address, "_of_interface", lambda _: None)
    monkeypatch.setattr(CloudMachine, "facts", lambda *_: MachineFacts("running", ssh_ranges=ranges))
    return ranges


@pytest.mark.parametrize(
    ("ranges", "words"),
    [
        ([f"{AWAY}/32"], f"admits SSH from {AWAY}/32, and this machine is {HOME}"),
        ([f"{HOME}/32"], "does not answer"),
        (["192.0.2.0/24"], "does not answer"),
    ],
)
def test_whatever_logs_in_names_a_changed_address(behind_nat, ranges, words):
    behind_nat[:] = ranges
    with pytest.raises(ssh.SshError) as failure:
        asyncio.run(login.open_connection(BASTION, None, (), None))
    assert words in failure.value.cause


def test_slipway_ssh_names_it_too(behind_nat, monkeypatch, tmp_path, capsys):
    (tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(shell.signal, "signal", lambda *_: None)
    assert shell.run_ssh(BASTION.model_copy(update={"name": "admin", "bastion": BASTION}), [], Workspace()) == 255
    assert f"this machine is {HOME}\nFix: Run `pulumi up" in capsys.readouterr().err
