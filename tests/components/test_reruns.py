"""What a run makes of a stack that has changed since the last, on any platform."""

from types import SimpleNamespace

import pytest

from slipway import ssh
from slipway.aws import machines
from slipway.errors import SlipwayError
from slipway.gates.gate import GateRequest
from slipway.hosts import SshHost
from slipway.platforms.parse import parse
from slipway.platforms.preflight import lost_hosts
from slipway.platforms.ssh_kubeadm.adoption import Adopted, Adoption
from slipway.platforms.ssh_kubeadm.preflight import reinstalls
from slipway.preflight.checks import Request
from slipway.runtime import step
from slipway.runtime.state import Resource, State
from slipway.scripts import Script
from tests.support import oke as oci_rig
from tests.support.graph import stack_keys

STEP = "command:local:Command"
BASTION = SshHost(name="edge", address="192.0.2.10", user="u", private_key="", host_key="")
NODE = BASTION.model_copy(update={"name": "node1", "address": "192.0.2.21", "bastion": BASTION})


def request(stack, *resources, settings=None, **changes):
    return Request(parse(stack_keys(stack, **changes)).config, settings, State(resources), "up")


def test_labels_and_taints_of_a_live_oke_pool_may_change():
    edited = oci_rig.configured(
        pools={"default": oci_rig.POOL | {"labels": {"a": "b"}, "taints": ["a=b:PreferNoSchedule"]}}
    )
    assert not list(oci_rig.built_with().refusals(edited, oci_rig.REGION, oci_rig.COMPARTMENT))


@pytest.mark.parametrize(
    ("live", "says"),
    [
        (["running"] * 3, []),
        (["terminated", "stopped", "running"], ["deleted outside Pulumi: cp0 (i-0).", "stopped outside Pulumi: cp1"]),
        (["running"], ["deleted outside Pulumi: cp1 (i-1), cp2 (i-2).", "2 of the 3 hosts of etcd are gone"]),
    ],
)
def test_a_plain_up_is_told_of_lost_hosts_and_not_stopped(monkeypatch, live, says):
    instances = [{"InstanceId": f"i-{n}", "State": {"Name": state}} for n, state in enumerate(live)]
    monkeypatch.setattr(machines, "Api", lambda _: SimpleNamespace(instances=lambda *_: instances))
    tags = {"tags": {"slipway-role": "control-plane"}}
    asked = request("aws-dev", *(Resource("aws:ec2/instance:Instance", f"cp{n}", tags, f"i-{n}") for n in range(3)))
    problems = lost_hosts(asked)
    assert [it.severity for it in problems] == ["warning"] * len(says)
    assert all(problem.message.startswith(words) for problem, words in zip(problems, says, strict=True))
    assert not problems or "pulumi up --refresh" in problems[0].fix


def counted(monkeypatch, answer, earlier=()):
    def run(*_):
        if isinstance(answer, Exception):
            raise answer
        return ssh.Result(0, answer, "")

    monkeypatch.setattr(ssh, "run", run)
    probe = Adoption(
        host=NODE, cluster="metal", public_key="", private_key_path=None, known_hosts="", runs_kubelet=True
    )
    stdin = step.stdin(GateRequest(name="claim", kind="adoption", probe=probe, seconds=1))
    adopted = Adopted(machine_id="old", host_key="", address=NODE.address).model_dump_json()
    asked = request(
        "metal",
        Resource(STEP, "metal-host-node1-ssh", {"triggers": list(earlier)}),
        Resource(STEP, "metal-host-node1-claim", {"stdin": stdin}, "", {"stdout": adopted}),
    )
    counts, problems = reinstalls.count(asked, {})
    assert all(problem.severity == "warning" for problem in problems)
    return counts["node1"], len(problems)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("old\n", (2, 0)),
        ("new\n", (3, 1)),
        ("", (3, 1)),
        (ssh.SshError("host key", "other key", "", NODE), (3, 1)),
        (ssh.SshError("login", "refused", "", NODE), (3, 1)),
        (ssh.SshError("port", "", "", NODE), (2, 1)),
        (ssh.SshError("host key", "other key", "", BASTION), (2, 1)),
    ],
)
def test_a_machine_counts_as_reinstalled_only_when_it_answers_as_another(monkeypatch, answer, expected):
    assert counted(monkeypatch, answer, earlier=["2"]) == expected


def test_without_the_passphrase_no_machine_counts_as_reinstalled(monkeypatch):
    def locked(_):
        raise SlipwayError("no passphrase", "Set it.")

    monkeypatch.setattr(State, "with_secrets", property(locked))
    assert counted(monkeypatch, "new\n") == (0, 1)


@pytest.mark.parametrize(("link", "tries"), [("port", ssh.PERSISTENT), ("host key", 1)])
def test_a_connection_that_a_busy_bastion_drops_is_tried_again(monkeypatch, link, tries):
    tried = []

    def connect(host, *_):
        tried.append(host)
        raise ssh.SshError(link, "dropped", "")

    monkeypatch.setattr(ssh.client, "_open", connect)
    monkeypatch.setattr(ssh.client.time, "sleep", lambda _: None)
    with pytest.raises(ssh.SshError):
        ssh.run(NODE, Script("machine-id"), attempts=ssh.PERSISTENT)
    assert len(tried) == tries
