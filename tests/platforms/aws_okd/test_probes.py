"""What the gates of the bootstrap, the operators and the console say."""

import json
from types import SimpleNamespace

import pytest

from slipway import ssh
from slipway.gates.wait import Never, NotYet, Ready
from slipway.machines import CloudMachine
from slipway.platforms.aws_okd import probes, units
from tests.support.okd import ADMIN, BOOTSTRAP

PULLED = "release-image\tactive/exited\t0\tdone\n"
RESTARTING = "bootkube\tactivating/auto-restart\t7\tError: timed out\n"


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        (PULLED + RESTARTING, "bootkube.service on the bootstrap machine is activating/auto-restart, restarted 7"),
        ("release-image\tactivating/start\t0\tunauthorized\nbootkube\tinactive/dead\t0\t\n", "release-image.service"),
        ("crio\tfailed/failed\t0\tno space\n" + RESTARTING, "crio.service"),
        (PULLED + "bootkube\tactive/running\t0\tPod Status: Pending\n", "active/running: Pod Status: Pending"),
        ("", "none of the installer's units"),
    ],
)
def test_the_first_unit_in_trouble_is_named(listing, words):
    assert words in units.judge(listing, "no API").saw


def test_only_a_unit_that_has_given_up_ends_the_wait_early():
    assert units.judge(RESTARTING, "").patience is None
    assert units.judge("crio\tfailed/failed\t0\tno space\n", "").patience


@pytest.fixture
def install(monkeypatch):
    machine = {"InstanceId": "i-1", "PrivateIpAddress": "10.50.64.9"}
    held = SimpleNamespace(status="", etcd={}, attempt="a", machine=machine, console="", reachable=True)

    def kubectl(_, verb, subject, *rest):
        conditions = [{"type": kind, "status": "True", "reason": reason} for kind, reason in held.etcd.items()]
        return json.dumps({"status": {"conditions": conditions}}) if subject.startswith("etcds") else held.status

    def run(host, *_):
        assert (host.user, host.host_key, host.address) == ("core", BOOTSTRAP.public_key, "10.50.64.9")
        if not held.reachable:
            raise ssh.SshError("login", "it refuses the key", "Look.")
        return ssh.Result(0, RESTARTING, "")

    monkeypatch.setattr(probes, "kubectl", kubectl)
    monkeypatch.setattr(probes, "get", lambda *_: [{}])
    monkeypatch.setattr(probes, "Api", lambda _: None)
    monkeypatch.setattr(probes, "Store", lambda *_: SimpleNamespace(bootstrapping=lambda: held.attempt))
    monkeypatch.setattr(
        probes, "untracked", SimpleNamespace(instances=lambda *_: [], bootstrap_of=lambda *_: held.machine)
    )
    monkeypatch.setattr(units.ssh, "run", run)
    monkeypatch.setattr(CloudMachine, "console", lambda _: held.console)
    return held


COMPLETE = probes.BootstrapComplete(admin=ADMIN, bootstrap=BOOTSTRAP)


def test_the_bootstrap_is_complete_only_once_etcd_has_let_it_go(install):
    seen = COMPLETE.look()
    assert "1 of 3 control planes" in seen.saw and "bootkube.service" in seen.saw
    install.status, install.etcd = "complete", {"EtcdRunningInCluster": "EnoughEtcdMembers"}
    assert "operator etcd" in COMPLETE.look().saw
    install.etcd["EtcdBootstrapMemberRemoved"] = "BootstrapMemberRemoved"
    assert isinstance(COMPLETE.look(), Ready)
    install.etcd = {"EtcdRunningInCluster": "BootstrapAlreadyRemoved"}
    assert isinstance(COMPLETE.look(), Ready)


def test_a_missing_machine_is_a_fault_only_while_it_is_needed(install):
    install.machine = None
    assert "stopped or terminated" in COMPLETE.look().saw and COMPLETE.look().patience
    install.attempt = None
    assert "bootstrap machine" not in COMPLETE.look().saw


def test_a_refused_login_does_not_fail_an_install_but_a_failed_ignition_does(install):
    install.reachable = False
    seen = COMPLETE.look()
    assert isinstance(seen, NotYet) and seen.patience is None
    install.console = "[ 4.2] ignition[801]: Ignition failed: AccessDenied: Access Denied\n"
    seen = COMPLETE.look()
    assert isinstance(seen, Never) and "AccessDenied" in seen.saw


def operator(name, kind="ClusterOperator", **changes):
    statuses = {"Available": "True", "Progressing": "False", "Degraded": "False"} | changes
    conditions = [{"type": it, "status": status, "message": f"why {it}"} for it, status in statuses.items()]
    return {"kind": kind, "metadata": {"name": name}, "status": {"conditions": conditions}}


APPLIED = operator("version", "ClusterVersion")


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([operator("console", Available="False"), operator("dns", Degraded="True")], "dns is degraded: why Degraded"),
        ([operator("dns", Progressing="True"), APPLIED], "dns is still progressing"),
        ([{"kind": "ClusterOperator", "metadata": {"name": "storage"}}, APPLIED], "storage is not available"),
        ([operator("dns"), operator("version", "ClusterVersion", Available="False", Failing="True")], "why Failing"),
        ([APPLIED], "has not applied the release"),
    ],
)
def test_the_worst_operator_is_named(items, words):
    seen = probes.judge(items)
    assert isinstance(seen, NotYet) and words in seen.saw


def test_settled_operators_pass():
    assert isinstance(probes.judge([operator("dns"), APPLIED]), Ready)


@pytest.mark.parametrize(
    ("route", "result", "words"),
    [
        ("", None, "has not made its route"),
        ("c.apps", ssh.Result(0, "\n203.0.113.1\n", ""), "resolves to nothing"),
        ("c.apps", ssh.Result(28, "203.0.113.1\n203.0.113.1\n000\n", "curl: timed out"), "leads to no router"),
        ("c.apps", ssh.Result(0, "203.0.113.1\n203.0.113.1\n503\n", ""), "status 503"),
        ("c.apps", ssh.Result(0, "203.0.113.1\n203.0.113.1\n200\n", ""), "answers at https://c.apps/"),
    ],
)
def test_the_way_to_the_console_is_walked(monkeypatch, route, result, words):
    monkeypatch.setattr(probes, "kubectl", lambda *_: route)
    monkeypatch.setattr(probes.ssh, "run", lambda *_: result)
    seen = probes.Console(admin=ADMIN, address="ingress.elb").look()
    assert words in seen.saw and isinstance(seen, Ready) == words.startswith("answers")
