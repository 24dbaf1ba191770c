"""The example program under Pulumi's mocks, and how a project's own probes come back from state."""

import re
import runpy
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import pulumi
import pytest

from slipway import ssh
from slipway.components import program
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.own_probe import own_probe
from slipway.errors import SlipwayError
from slipway.gates import own
from slipway.gates.gate import GateRequest
from slipway.gates.probe import Probe
from slipway.gates.wait import Never, NotYet, Ready
from slipway.kubernetes.stored import Stored
from tests.support import ROOT, graph

EXAMPLE = ROOT / "examples/hosts"
PROBES = """
from os import system
from pydantic import SecretStr
from slipway.gates.probe import Probe
from slipway.gates.wait import Ready
from slipway.payload import Payload

class Named(Probe):
    host: str
    def observe(self): return Ready(self.host)
    def glance(self): return Ready("only looked")
    def evidence(self): return {"name.txt": self.host}

class Hushed(Named):
    password: SecretStr

class NoProbe(Payload): ...
"""


@pytest.fixture(autouse=True)
def _forgets_the_project(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop(own.MODULE, None)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yaml").touch()
    (tmp_path / "probes.py").write_text(PROBES)
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    return tmp_path


class Mocks(graph.CommandMocks):
    def outputs(self, args):
        return {"publicIp": "203.0.113.10", "privateIp": "10.90.64.10"}

    def call(self, args):
        return {"names": ["us-east-1-bos-1a", "us-east-1b", "us-east-1a"], "value": "ami-1"}


def test_the_example_gates_a_private_host_with_its_own_probe(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    with monkeypatch.context() as running:
        running.syspath_prepend(EXAMPLE)
        running.setattr(program, "main", lambda: runpy.run_path(str(EXAMPLE / "__main__.py")) and None)
        built = graph.build({}, Mocks())
    hosts = {node.name: node.inputs for node in built.of_type(":Instance")}
    public = {name: (it["associatePublicIpAddress"], it["availabilityZone"]) for name, it in hosts.items()}
    assert public == {"example-bastion": (True, "us-east-1a"), "example-worker": (False, "us-east-1a")}
    gate = built.command("example-free-space")
    assert {"example-worker-sentinel", "example-bastion-ssh", "example-nat-0"} <= {it.name for it in built.before(gate)}

    del sys.modules[own.MODULE]  # As in a step, which has only the state.
    probe = GateRequest.model_validate(gate.step).probe
    for answer, kind in (((0, "Avail\n 17G\n", ""), Ready), ((0, "Avail\n 1G\n", ""), NotYet), ((1, "", "no"), Never)):
        with patch.object(ssh, "run", return_value=ssh.Result(*answer)) as asked:
            assert isinstance(probe.look(), kind)
    assert (asked.call_args.args[0].address, asked.call_args.args[0].bastion.address) == ("10.90.64.10", "203.0.113.10")


def stored(name, **fields):
    return {"name": "gate", "kind": "own", "seconds": 1, "probe": {"name": name, "fields": fields}}


def test_status_and_gather_reach_an_own_probe_whatever_its_fields_are_called(project):
    state = Stored([GateRequest.model_validate(stored("Named", host="db.example.com"))])
    probe = state.gates[0].probe
    assert (probe.look().saw, probe.glance().saw) == ("db.example.com", "only looked")
    assert (probe.evidence(), state.hosts) == ({"name.txt": "db.example.com"}, {})


def test_an_own_probes_plain_fields_are_secret_where_a_log_line_would_be():
    gate = GateRequest.model_validate(stored("Gone", host="db", login={"password": "pass word"}, token=["t0k3n"]))
    assert Stored([gate]).secrets == {"pass word", "t0k3n"}


@pytest.mark.parametrize("name", ["Gone", "system", "NoProbe", "Probe", "os:system", "slipway.gates.hosts.Sentinel"])
def test_state_can_name_nothing_but_a_probe_of_the_project(project, name):
    with pytest.raises(SlipwayError, match="has no probe named"):
        GateRequest.model_validate(stored(name)).probe.look()


def test_a_module_of_that_name_from_elsewhere_is_not_imported(project, monkeypatch):
    (project / "probes.py").rename(project / "below/probes.py")
    monkeypatch.syspath_prepend(project / "below")
    with pytest.raises(SlipwayError, match="has no probe named"):
        own.find("Named")
    assert own.MODULE not in sys.modules


def test_what_a_step_could_not_load_is_refused_at_preview(project):
    class Named(Probe): ...

    class Local(Probe): ...

    for kind, words in (
        (Local, "has no probe named"),
        (Named, "would load another"),
        (own.find("Named"), "host, hots"),
    ):
        with pytest.raises(pulumi.RunError, match=words):
            own_probe(kind, hots="db")


def test_a_gate_says_how_to_hand_it_a_probe_of_ones_own(project, monkeypatch):
    # Known at once: an error inside a real output would be logged again by every future that waits for it.
    bare = SimpleNamespace(apply=lambda request: request(own.find("Named")(host="db")))
    monkeypatch.setattr(program, "main", lambda: Gate("g", GateArgs(bare, Deadline(1), [])))
    with pytest.raises(pulumi.RunError, match="own_probe"):
        graph.build({})


def test_a_field_that_json_would_lose_is_refused(project):
    with pytest.raises(SlipwayError, match="would not come back"):
        own.Own.of(own.find("Hushed")(host="db", password="hunter2"))


def test_a_commands_words_stay_data():
    words = ["two words", "", "$(echo no)", "line\nbreak", "'"]
    with patch.object(ssh, "run") as asked:
        own.run_on(None, "printf", "[%s]", *words)
    _, script, data = asked.call_args.args
    done = subprocess.run(script.command, shell=True, input=script.stdin(data), capture_output=True, text=True)
    assert done.stdout == "".join(f"[{word}]" for word in words)


def test_what_the_manual_calls_public_exists_and_covers_the_example():
    rows = re.findall(r"^\| `(slipway[\w.]*)` \|([^|]+)\|", (ROOT / "docs/library.md").read_text(), re.MULTILINE)
    public = {(module, name) for module, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert [(module, name) for module, name in public if not hasattr(import_module(module), name)] == []
    source = "".join(file.read_text() for file in EXAMPLE.glob("*.py"))
    imports = re.findall(r"^from (slipway[\w.]*) import (.+)$", source, re.MULTILINE)
    assert {(module, name) for module, names in imports for name in names.split(", ")} - public == set()
