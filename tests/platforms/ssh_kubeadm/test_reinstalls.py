"""Hosts behind a bastion that has lost the stack's key, on loopback."""

import asyncio

import asyncssh
import pytest

from slipway.gates.gate import GateRequest
from slipway.keys import generate
from slipway.platforms.parse import parse
from slipway.platforms.ssh_kubeadm import logins
from slipway.platforms.ssh_kubeadm.adoption import Adopted, Adoption
from slipway.platforms.ssh_kubeadm.preflight import reinstalls
from slipway.preflight.checks import Request
from slipway.runtime import step
from slipway.runtime.state import COMMAND, Resource, State
from tests.support.graph import stack_keys
from tests.support.ssh import CLIENT, SERVER, STRANGER, Server


class Forwarding(asyncssh.SSHServer):
    def connection_requested(self, *_):
        return True


@pytest.fixture
def sshd(monkeypatch):
    """It plays every host, and admits only CLIENT."""
    listen = asyncssh.listen
    monkeypatch.setattr(asyncssh, "listen", lambda *at, **how: listen(*at, **how, server_factory=Forwarding))
    server = Server()
    server.reply = "same\n"
    yield server
    server.close()


def claim(host):
    probe = Adoption(
        host=host, cluster="metal", public_key="", private_key_path=None, known_hosts="", runs_kubelet=True
    )
    stdin = step.stdin(GateRequest(name="claim", kind="adoption", probe=probe, seconds=1))
    adopted = Adopted(machine_id="same", host_key="", address=host.address).model_dump_json()
    return Resource(COMMAND, f"metal-host-{host.name}-claim", {"stdin": stdin}, "", {"stdout": adopted})


@pytest.mark.parametrize(("operator", "counted"), [(CLIENT, ["edge", "cp1", "node1"]), (STRANGER, ["edge"])])
def test_one_run_finds_every_host_that_lost_the_key_and_spares_the_others(sshd, tmp_path, operator, counted):
    (tmp_path / "key").write_text(operator.private)
    keys = stack_keys("metal", ssh={"user": "u", "port": sshd.host.port, "privateKeyPath": str(tmp_path / "key")})
    config = parse(keys).config
    here = {"address": "127.0.0.1", "host_key": SERVER.public}
    config = config.model_copy(
        update={"hosts": {name: it.model_copy(update=here) for name, it in config.hosts.items()}}
    )
    lost = generate().private
    edge = sshd.host.model_copy(update={"name": "edge", "private_key": lost})
    behind = {"cp1": lost, "node1": lost, "node2": CLIENT.private}
    hosts = [
        sshd.host.model_copy(update={"name": it, "private_key": key, "bastion": edge}) for it, key in behind.items()
    ]

    ways, _ = logins.resolve(config, State())

    async def as_the_program_does():
        return reinstalls.count(Request(config, None, State(tuple(map(claim, (edge, *hosts)))), "up"), ways)

    counts, problems = asyncio.run(as_the_program_does())
    assert [name for name, count in counts.items() if count] == counted
    assert sum("cannot tell" in it.message for it in problems) == (0 if operator is CLIENT else 3)
