"""The rules that every online check follows, and that no finding lets a resource through."""

import threading

import pulumi
import pytest

from slipway.config.problems import error
from slipway.errors import CloudError, SettingError
from slipway.platforms.parse import parse
from slipway.platforms.preflight import examine
from slipway.platforms.ssh_kubeadm import preflight as metal
from slipway.preflight.checks import Check, Findings, Request, run_checks
from slipway.runtime.state import State
from tests.support.graph import CommandMocks, build, stack_keys


def request(purpose="up", **changes):
    parsed = parse(stack_keys("metal", **changes))
    return Request(parsed.config, parsed.provider, State(), purpose)


def finding(name):
    return Check(name, "path", lambda: [error(name, "path", "wrong", "mend it")])


def raising(failure):
    def run():
        yield error("quotas", "first", "found before the failure", "mend it")
        raise failure

    return Check("quotas", "path", run)


def verdicts(problems):
    return [(problem.severity, problem.check) for problem in problems]


@pytest.mark.parametrize("failure", [CloudError("denied", "allow it", transient=False, missing=False), KeyError("x")])
def test_a_check_that_cannot_run_warns_and_keeps_what_it_found(failure):
    found, unable = run_checks(request(), [raising(failure)])
    assert (found.severity, unable.severity) == ("error", "warning")
    assert "the check `quotas` could not run" in unable.message


def test_a_refused_setting_is_an_error():
    problems = run_checks(request(), [raising(ExceptionGroup("", [SettingError("a.b", "cause", "fix")]))])
    assert (problems[1].severity, problems[1].path, problems[1].message) == ("error", "a.b", "cause")


def test_checks_run_side_by_side():
    both = threading.Barrier(2, timeout=30)
    checks = [Check(name, "path", lambda: [] if both.wait() < 2 else None) for name in ("zones", "images")]
    assert run_checks(request(), checks) == []


def test_a_check_that_hangs_is_a_warning():
    release = threading.Event()
    try:
        problems = run_checks(request(), [Check("zones", "path", lambda: release.wait() and [])], seconds=0.05)
    finally:
        release.set()
    assert verdicts(problems) == [("warning", "zones")]


def test_a_skipped_check_does_not_run_and_is_said_to_be_skipped():
    skipping = request(preflight={"skip": "Quotas"})
    assert verdicts(run_checks(skipping, [raising(KeyError()), finding("zones")])) == [("error", "zones")]
    assert "these checks were skipped: quotas." in [problem.message for problem in examine(skipping).problems]


@pytest.mark.parametrize(("purpose", "severity"), [("preview", "warning"), ("up", "error"), ("check", "error")])
def test_only_a_preview_does_without_the_right_to_write(purpose, severity):
    problems = run_checks(request(purpose), [finding("permissions"), finding("quotas")])
    assert verdicts(problems) == [(severity, "permissions"), ("error", "quotas")]


def test_a_finding_stops_the_program_before_its_first_resource(monkeypatch):
    class NothingMayBeMade(CommandMocks):
        def new_resource(self, args):
            raise AssertionError(args.name)

    problems = [
        error("swap", "hosts.a", "swap is on", "see `slipway ssh -s STACK a`"),
        error("os", "hosts.b", "old", "x"),
    ]
    monkeypatch.setattr(metal, "examine", lambda asked: Findings(asked, problems))
    with pytest.raises(pulumi.RunError, match=r"(?s)nothing was changed.*hosts.a: swap is on.*-s test a.*hosts.b"):
        build(stack_keys("metal"), NothingMayBeMade())
