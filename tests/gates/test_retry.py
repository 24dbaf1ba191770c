"""Which failures are waited out."""

from functools import partial

import pytest

from slipway.errors import CloudError, SlipwayError
from slipway.gates import history, retry, wait
from slipway.gates.retry import Retry, cloud_errors
from slipway.runtime.report import Report
from slipway.runtime.workspace import Workspace

THROTTLED = CloudError("throttled", "Wait.", transient=True, missing=False)
UNKNOWN = CloudError("not found", "Check the ID.", transient=False, missing=True)
DENIED = CloudError("denied", "Allow it.", transient=False, missing=False)


@pytest.fixture(autouse=True)
def own_clock(monkeypatch):
    slept = []
    monkeypatch.setattr(retry, "wait", partial(wait.wait, clock=lambda: sum(slept), sleep=slept.append))


def failing(*failures):
    pending = list(failures)

    def work():
        if pending:
            raise pending.pop(0)
        return "done"

    return work


def test_only_a_call_that_had_to_wait_has_a_status_line():
    lines = []
    calls = Retry("call", 60, Report(lines.append))
    assert (calls.call(failing()), lines) == ("done", [])
    assert calls.call(failing(THROTTLED, THROTTLED)) == "done"
    assert [line.rpartition(": ")[2] for line in lines] == ["throttled"]


@pytest.mark.parametrize("failure", [DENIED, UNKNOWN, SlipwayError("other", "Fix it.")])
def test_a_refusal_is_not_repeated(failure):
    with pytest.raises(SlipwayError) as raised:
        Retry("call", 60, Report()).call(failing(failure))
    assert raised.value is failure


def test_a_resource_may_be_unknown_for_a_while_where_the_policy_says_so():
    patient = Retry("call", 600, Report(), policy=cloud_errors(missing_patience=10))
    assert patient.call(failing(*[UNKNOWN] * 5)) == "done"
    with pytest.raises(wait.GateFailed, match="failed: not found"):
        patient.call(failing(*[UNKNOWN] * 50))


def test_the_deadline_names_its_setting():
    with pytest.raises(wait.GateFailed, match=r"(?s)gave up after 5s: throttled.*timeouts\.api"):
        Retry("call", 5, Report(), setting="timeouts.api").call(failing(*[THROTTLED] * 50))


def test_only_a_call_that_had_to_wait_enters_the_history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workspace = Workspace("dev")
    calls = Retry("call", 60, Report(workspace=workspace))
    calls.call(failing())
    with pytest.raises(SlipwayError):
        calls.call(failing(DENIED))
    assert history.read(workspace) == []
    calls.call(failing(THROTTLED))
    assert history.read(workspace)[-1].outcome == "passed"
