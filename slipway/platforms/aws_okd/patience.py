"""Repeats a step's calls to AWS through throttling, outages and IAM's delays."""

from collections.abc import Callable

from slipway.aws.api import AwsError
from slipway.gates.wait import NotYet, Observation, Ready, wait
from slipway.runtime.report import report

CALL_SECONDS = 300
_UNKNOWN_PATIENCE = 60  # What was made a moment ago may not be known everywhere yet.


def until(
    name: str, look: Callable[[], Observation], seconds: int, setting: str | None = None, *, passes: int = 1
) -> Ready:
    def probe() -> Observation:
        try:
            return look()
        except AwsError as failure:
            if failure.transient:
                return NotYet(failure.cause, failure.fix)
            if failure.missing or "Invalid IAM Instance Profile" in failure.cause:
                return NotYet(failure.cause, failure.fix, _UNKNOWN_PATIENCE)
            raise

    return wait(name, probe, seconds=seconds, passes=passes, setting=setting, report=report)


def persist(name: str, work: Callable[[], object], done: str) -> None:
    def look() -> Observation:
        work()
        return Ready(done)

    until(name, look, CALL_SECONDS)
