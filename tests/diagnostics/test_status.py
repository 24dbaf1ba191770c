"""slipway status, on the state that the real program leaves."""

import json
import subprocess
import time
from dataclasses import replace

import pytest

from slipway import ssh
from slipway.cli.live_stack import LiveStack
from slipway.cli.status import run_status
from slipway.cli.target import Target
from slipway.diagnostics.status import gates, untracked
from slipway.gates import history
from slipway.gates.hosts import FirstContact, Sentinel
from slipway.gates.wait import NotYet, Ready
from slipway.keys import generate
from slipway.kubeadm import condition
from slipway.kubeadm.certificates import expiry
from slipway.kubeadm.reboot import need
from slipway.platforms import registry
from slipway.runtime import backend
from slipway.runtime.state import Resource, State, Tagged
from slipway.runtime.workspace import Workspace
from tests.support.graph import STACKS, build, stack_keys
from tests.support.hosts import HOST


@pytest.fixture(scope="module")
def state():
    return build(stack_keys("metal")).as_state()


@pytest.fixture
def status(tmp_path, monkeypatch, capsys):
    """Every gate is ready but those in `failing`, and the backend is a folder."""
    (tmp_path / "Pulumi.yaml").write_text(f"stackConfigDir: {STACKS}")
    monkeypatch.chdir(tmp_path)
    whoami = subprocess.CompletedProcess([], 0, json.dumps({"url": f"file://{tmp_path}"}), "")
    monkeypatch.setattr(backend, "ask_pulumi", lambda *_: whoami)
    monkeypatch.setattr(ssh, "log_in", lambda _: None)
    monkeypatch.setattr(expiry, "ask", lambda *_: "")
    monkeypatch.setattr(condition, "of", lambda *_, **__: condition.Condition())
    monkeypatch.setattr(need, "of", lambda _: need.Need(boot_id=""))

    def run(state, failing=(), as_json=True):
        def glance(gate):
            return NotYet("[red]down", "-s STACK", link="port") if gate.name in failing else Ready("up")

        monkeypatch.setattr(gates, "_glance", glance)
        code = run_status(LiveStack(Target("metal"), state), as_json=as_json)
        printed = capsys.readouterr().out
        return code, json.loads(printed) if as_json else printed

    return run


def messages(report):
    return {problem["check"]: problem["message"] for problem in report["problems"]}


def test_every_gate_is_listed_and_one_failure_fails_the_command(status, state):
    code, report = status(state)
    assert (code, report["ok"], report["problems"]) == (0, True, [])
    assert {"metal-api", "metal-nodes", "metal-ingress", "metal-host-cp1-ssh"} <= {it["name"] for it in report["gates"]}
    code, report = status(state, ["metal-api"])
    failing = {"name": "metal-api", "status": "failing", "link": "port", "saw": "[red]down", "fix": "-s metal"}
    assert (code, [gate for gate in report["gates"] if gate["status"] != "ready"]) == (1, [failing])
    assert "failing (port)  [red]down" in status(state, ["metal-api"], as_json=False)[1]


@pytest.mark.parametrize(("said", "words"), [({"renewing": True}, "cut short"), ({"healthy": False}, "not healthy")])
def test_a_control_planes_own_word_fails_it_though_every_gate_is_ready(status, state, monkeypatch, said, words):
    monkeypatch.setattr(condition, "of", lambda *_, **__: condition.Condition(**said))
    code, report = status(state)
    assert code == 1 and words in messages(report)["machines"]


@pytest.mark.parametrize(("said", "code"), [({"reasons": ["an update asks for it"]}, 0), ({"stage": "due"}, 1)])
def test_a_host_that_needs_a_reboot_is_named_and_a_reboot_that_was_begun_fails_it(
    status, state, monkeypatch, said, code
):
    monkeypatch.setattr(need, "of", lambda host: need.Need(boot_id="", **said if host.name == "node2" else {}))
    ended_with, report = status(state)
    assert ended_with == code
    assert ["node2" in it["message"] for it in report["problems"] if "slipway reboot" in it["fix"]] == [True]


def test_gates_behind_a_dead_bastion_are_not_blamed(status, state, monkeypatch):
    def down(_):
        raise ssh.SshError("port", "down", "Start it.")

    monkeypatch.setattr(ssh, "log_in", down)
    found = {gate["name"]: gate["status"] for gate in status(state, ["metal-host-edge-ssh"])[1]["gates"]}
    assert (found["metal-host-edge-ssh"], found["metal-host-cp1-ssh"]) == ("failing", "blocked")


def test_a_half_built_stack_is_not_ok_although_its_gates_are(status, state):
    history.note(Workspace("metal"), "metal-ingress", "failed", "no name")
    half = State(tuple(it for it in state.resources if it.name not in ("metal-guard", "metal-ingress")))
    code, report = status(half)
    assert (code, list(messages(report))) == (1, ["unfinished"])
    assert [gate["name"] for gate in report["gates"] if gate["status"] == "unfinished"] == ["metal-ingress"]
    assert list(messages(status(State())[1])) == ["empty"]


def test_a_killed_run_s_lock_operations_and_untracked_resources_are_named(status, state, tmp_path, monkeypatch):
    for stack in ("metal", "metal-2"):
        lock = tmp_path / f".pulumi/locks/organization/slipway/{stack}/1.json"
        lock.parent.mkdir(parents=True)
        lock.write_text(json.dumps({"username": "ci", "hostname": stack, "pid": 7, "timestamp": "2026-01-01T00:00:00"}))
    tagged = [Tagged("instance", id, "host", f"remove {id}") for id in ("i-1", "vol-1", "i-0", "i-12")]
    monkeypatch.setitem(
        registry.by_name(), "ssh-kubeadm", replace(registry.by_name()["ssh-kubeadm"], tagged=lambda *_: tagged)
    )
    known = Resource("instance", "host", {}, "i-1", {"note": "", "disk": [{"id": "vol-1"}]})
    killed = replace(state, resources=(*state.resources, known), pending=("creating web",))
    code, report = status(replace(killed, replaced=(replace(known, id="i-0"),)))
    assert (code, [problem["check"] for problem in report["problems"]]) == (1, ["lock", "pending", "stray"])
    assert "locked by ci@metal (pid 7)" in messages(report)["lock"]
    assert "pulumi cancel -s metal" in report["problems"][0]["fix"]
    assert report["problems"][2]["fix"].endswith("remove i-12")


def test_a_state_that_pulumi_refuses_is_not_ok(status, state, monkeypatch):
    refusal = (
        "error: a bug!\nError:   snapshot integrity failure; refusing to use it: resource a lacks b\n\nStack Trace:"
    )
    monkeypatch.setattr(backend, "ask_pulumi", lambda *_: subprocess.CompletedProcess([], 1, "", refusal))
    code, report = status(state)
    assert (code, messages(report)) == (1, {"corrupt": "Pulumi refuses the state as corrupt: resource a lacks b."})
    assert "pulumi state repair -s metal" in report["problems"][0]["fix"]


@pytest.mark.parametrize(
    ("stack", "own", "others"),
    [
        ("dev", "dev", ["aws-dev", "acme/dev"]),
        ("dev", "acme/dev", ["acme/aws-dev"]),
        ("acme/dev", "acme/dev", ["dev", "big-acme/dev"]),
        ("me/dev", "dev", ["acme/dev"]),
        ("acme/slipway/dev", "acme/dev", ["dev"]),
    ],
)
def test_on_pulumi_cloud_only_the_stacks_own_lock_counts(monkeypatch, stack, own, others):
    monkeypatch.setattr(untracked, "backend_url", lambda: "https://app.pulumi.com/me")
    for locked in (own, *others):
        listed = [{"name": it, "updateInProgress": it == locked} for it in (*others, own)]
        monkeypatch.setattr(backend, "stacks", listed.copy)
        assert len(list(untracked.locks(stack, State()))) == (locked == own)


def test_a_glance_neither_replaces_a_host_key_nor_restarts_a_set_up(monkeypatch):
    sent = []

    def wrong_key(_):
        raise ssh.SshError("host key", "another key", "Check it.")

    monkeypatch.setattr(ssh, "log_in", wrong_key)
    monkeypatch.setattr(ssh, "run", lambda _, script, data, **__: sent.append(data) or ssh.Result(0, "ready", ""))
    assert FirstContact(host=HOST, boot_public_key="k", permanent_key=generate()).glance().link == "host key"
    Sentinel(host=HOST).glance()
    assert sent == ["look\n"]


@pytest.mark.parametrize(
    ("days", "code", "said"), [(31, 0, None), (20, 0, "expires in 20 days"), (-1, 1, "has expired")]
)
def test_a_certificate_near_its_end_is_named_with_the_way_to_renew(status, state, monkeypatch, days, code, said):
    ends = int(time.time()) + days * 86400 + 60
    rows = {("cp1", "list"): f"{ends} apiserver.crt", ("edge", "kubeconfig-expiry"): f"{ends + 1} kubeconfig"}
    monkeypatch.setattr(expiry, "ask", lambda host, request: rows.get((host.name, request), ""))
    found, report = status(state)
    assert (found, len(report["problems"])) == (code, bool(said))
    for problem in report["problems"]:
        assert f"apiserver.crt of cp1 (with 1 more on cp1, edge) {said}" in problem["message"]
        assert "slipway certificates renew -s metal" in problem["fix"]


@pytest.mark.parametrize(("rolled", "code"), [("1", 1), ("2", 0)])
def test_a_half_done_roll_of_managed_pools_fails_it(status, state, rolled, code):
    wanted = Resource("command:local:Command", "metal-wanted-pools", {"stdin": '{"serial": 2}'})
    roll = Resource("command:local:Command", "metal-pools-roll", {"triggers": [rolled]})
    assert status(replace(state, resources=(*state.resources, wanted, roll)))[0] == code
