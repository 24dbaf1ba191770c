"""Bundles, and the report of a failed step."""

import io
import json
import tarfile
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates import bundle
from slipway.gates.evidence import Collected
from slipway.gates.gate import GateRequest, unless_run_failed
from slipway.gates.hosts import Sentinel
from slipway.gates.wait import NotYet
from slipway.machines import CloudMachine, MachineFacts
from slipway.runtime import step
from slipway.runtime.redaction import redact
from slipway.runtime.workspace import Workspace
from slipway.steps import __main__ as runner
from tests.support.hosts import HOST, KEY

KEY_BODY = KEY.private.splitlines()[2]
JWT = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4eHh4In0.c2lnbmF0dXJl"
SECRETS = [
    (KEY.private, KEY_BODY),
    ("\n" + KEY.private.partition("\n")[2], KEY_BODY),
    (KEY.private[:-40], KEY_BODY),
    (json.dumps(KEY.private), KEY_BODY),
    (JWT, "eyJzdWIi"),
    ("kubeadm join --token abcdef.0123456789abcdef", "0123456789abcdef"),
    ("Using token: abcdef.0123456789abcdef.", "0123456789abcdef"),
    ("--certificate-key " + "ab12" * 16, "ab12ab12"),
    ("client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJVkFURQ==", "BSU0EgUFJJVkFURQ"),
    ("aws_secret_access_key = wJalrXUtnFEMI/K7MDENG", "K7MDENG"),
    ('{"SessionToken": "two words"}', "words"),
    ("ASIA" + "Q" * 16, "QQQQ"),
    ("Authorization: Basic dXNlcjpwYXNz", "dXNlcjpwYXNz"),
    ("https://user:s3cr3t@proxy.example.com/", "s3cr3t"),
]
WORKSPACE = Workspace("acme/prod")
WORDS = st.text("abc XYZ\n:,", max_size=30)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yaml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(CloudMachine, "facts", lambda *_: MachineFacts("running"))
    monkeypatch.setattr(CloudMachine, "console", lambda _: "the console's last words")


def contents(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


@pytest.mark.parametrize(("text", "secret"), SECRETS, ids=range(len(SECRETS)))
@settings(derandomize=True, max_examples=15, deadline=None)
@given(before=WORDS, after=WORDS)
def test_a_secret_goes_wherever_it_stands(text, secret, before, after):
    assert secret not in redact(f"{before} {text} {after}")


def test_what_a_diagnosis_needs_stays():
    log = "dial tcp 10.0.1.5:6443: i/o timeout; pod kube-system/coredns-5d78c9869d-abcde; ocid1.instance.oc1..aaaa"
    assert redact(log) == log


def fail_gate(monkeypatch, answer):
    gate = GateRequest(name="g", kind="sentinel", probe=Sentinel(host=HOST), seconds=0)
    stored = json.loads(step.stdin(gate, "acme/prod"))
    stored["input"]["probe"]["host"]["machine"]["settings"] = {"secret_key": "hunter2/hunter2"}  # As 30767b8 stored it.
    monkeypatch.setattr(ssh, "run", lambda _, script, *__, **___: answer(script.name))
    monkeypatch.setattr("sys.argv", ["steps", "gate"])
    monkeypatch.setattr("sys.stdin", io.StringIO(json.dumps(stored)))
    with pytest.raises(SystemExit) as ending:
        runner.main()
    report = ending.value.code
    return report, contents(report.partition("Evidence: ")[2].splitlines()[0])


def test_a_failed_gate_gives_link_evidence_fix_and_the_way_on_and_no_secret(monkeypatch):
    answers = {
        "sentinel": f"failed\nno space; {JWT}",
        "gather-host": "\n==> cloud-init.log\nused hunter2/hunter2 today\n==> ../../escape\nmore",
    }
    report, files = fail_gate(monkeypatch, lambda script: ssh.Result(0, answers[script], ""))
    assert "no space" in report
    assert "slipway ssh -s acme/prod admin" in report
    assert "First broken link: boot script" in report
    assert report.endswith("Resume with: pulumi up -s acme/prod")
    assert list(files) == ["SUMMARY.txt", "gate-history.txt", "hosts/admin/cloud-init.log"]
    assert "g failed: set-up failed on admin" in files["gate-history.txt"]
    assert "First broken link" in files["SUMMARY.txt"]
    assert files["hosts/admin/cloud-init.log"].startswith("used [removed] today")
    assert JWT not in report + "".join(files.values()) + (WORKSPACE.folder() / "gates.jsonl").read_text()


def test_a_failure_ends_other_waits_of_its_run_but_not_of_the_next(monkeypatch):
    later = 0

    def waiting():
        return unless_run_failed(
            "other", lambda: NotYet("no record", "Add it."), WORKSPACE, lambda: time.time() + later
        )

    same_run = waiting()
    fail_gate(monkeypatch, lambda _: ssh.Result(0, "failed", ""))
    next_run = waiting()
    assert same_run().saw == "no record"
    later = 3600
    assert next_run().saw == "no record"
    with pytest.raises(SystemExit, match="Gate other stopped waiting"):
        same_run()


def test_the_console_stands_in_when_ssh_is_down(monkeypatch):
    def down(_):
        raise ssh.SshError("port", "admin does not answer", "Start it.", HOST)

    report, files = fail_gate(monkeypatch, down)
    assert "First broken link: port" in report
    assert files["hosts/admin/serial-console.log"] == "the console's last words"
    assert "the logs of admin: admin does not answer" in files["SUMMARY.txt"]


def test_a_bundle_is_private_and_overwrites_nothing(tmp_path):
    path = bundle.save(WORKSPACE, Collected({}, []), headline="", secrets=[]).path
    assert path.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / ".slipway/.gitignore").read_text() == "*\n"
    with pytest.raises(SlipwayError, match="File exists"):
        bundle.save(WORKSPACE, Collected({}, []), headline="", secrets=[], path=path)


def test_only_the_newest_bundles_are_kept():
    paths = [bundle.save(WORKSPACE, Collected({}, []), headline="", secrets=[]).path for _ in range(25)]
    assert sorted(WORKSPACE.folder().glob("*.tar.gz")) == paths[5:]
