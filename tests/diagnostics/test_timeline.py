"""slipway timeline, with a stand-in for the Pulumi CLI."""

import json
import re
from datetime import UTC, datetime, timedelta
from subprocess import CompletedProcess

import pytest
from typer.testing import CliRunner

from slipway.cli.main import app
from slipway.diagnostics.timeline import runs
from slipway.errors import SlipwayError
from slipway.runtime import state

START = datetime(2026, 1, 1, tzinfo=UTC)
COMMAND, GATE = "command:local:Command", "slipway:index:Gate"


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


class Stack:
    def __init__(self):
        self.resources, self.history = {}, [self.run(0, 100)]

    def run(self, start, end, kind="update", result="succeeded"):
        return {"kind": kind, "startTime": at(start), "endTime": at(end), "result": result}

    def add(self, name, types, ended, *after):
        kind = types.rpartition("$")[2]
        self.resources[name] = {
            "urn": f"urn:pulumi:dev::slipway::{types}::{name}",
            "type": kind,
            "id": "" if kind.startswith("slipway:") else name,
            "dependencies": [self.resources[other]["urn"] for other in after],
            "modified": at(ended),
        }

    def answer(self, _, what, *__):
        export = {"deployment": {"resources": list(self.resources.values())}}
        return CompletedProcess((), 0, json.dumps(self.history if what == "history" else export))


@pytest.fixture
def stack(monkeypatch, tmp_path):
    made = Stack()
    made.add("vpc", "slipway:aws:Vpc$aws:ec2/vpc:Vpc", 10)
    made.add("host-0", "slipway:aws:Host$aws:ec2/instance:Instance", 30, "vpc")
    made.add("host-1", "slipway:aws:Host$aws:ec2/instance:Instance", 40, "vpc")
    made.add("api", "slipway:aws:Balancer$aws:lb/loadBalancer:LoadBalancer", 70, "vpc")
    made.add("holder", GATE, 71, "api", "host-0", "host-1")
    made.add("ready", f"{GATE}${COMMAND}", 100.5, "holder")
    for module in (state, runs):
        monkeypatch.setattr(module, "ask_pulumi", made.answer)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Pulumi.yaml").touch()
    return made


def timeline(*flags):
    return CliRunner().invoke(app, ["timeline", "-s", "dev", *flags], catch_exceptions=False).stdout


def steps():
    return {it["name"]: (it["start"], it["end"], it["critical"]) for it in json.loads(timeline("--json"))["steps"]}


def test_a_step_starts_when_the_last_that_it_needs_ends_and_the_path_follows_those(stack):
    assert steps() == {
        "vpc": (0, 10, True),
        "host-0": (10, 30, False),
        "host-1": (10, 40, False),
        "api": (10, 70, True),
        "ready": (70, 100.5, True),
    }
    shown = timeline()
    assert re.search(r"machines +30s +░", shown)
    assert re.search(r"load balancers +1m00s +1m00s +█", shown)


def test_a_later_run_shows_only_its_own_work_and_looks_through_what_it_left_alone(stack):
    stack.history.insert(0, stack.run(1000, 1060))
    for name, ended in (("vpc", 1020), ("ready", 1050)):
        stack.resources[name]["modified"] = at(ended)
    assert steps() == {"vpc": (0, 20, True), "ready": (20, 50, True)}


def test_runs_that_changed_nothing_are_passed_over(stack):
    stack.history[:0] = [stack.run(300, 310), stack.run(200, 210, "refresh")]
    assert "Later runs (1) created" in " ".join(timeline().split())
    assert len(steps()) == 5


def test_a_failed_gate_ends_the_path_and_its_words_stay_text(stack, tmp_path):
    del stack.resources["ready"]
    stack.add("slower", "slipway:aws:Dns$aws:route53/zone:Zone", 99, "vpc")
    saw = "<script>alert(1)</script> [bold] $steps"
    (tmp_path / ".slipway/dev").mkdir(parents=True)
    entry = {"time": at(90), "gate": "holder", "outcome": "failed", "saw": saw}
    (tmp_path / ".slipway/dev/gates.jsonl").write_text(json.dumps(entry))
    assert [name for name, (*_, critical) in steps().items() if critical] == ["vpc", "api", "holder"]
    assert f"holder never passed: {saw}" in timeline()
    page = (tmp_path / ".slipway/dev/timeline.html").read_text()
    assert "holder: &lt;script&gt;" in page
    assert not re.search(r"<script|src=|href=|url\(", page)


def test_an_empty_stack_and_a_bad_path_are_explained(stack):
    with pytest.raises(SlipwayError, match="Cannot write the chart to nowhere/chart"):
        timeline("--output=nowhere/chart.html")
    stack.resources.clear()
    with pytest.raises(SlipwayError, match="holds nothing"):
        timeline()
