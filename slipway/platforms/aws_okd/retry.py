"""Repeats a step's calls to AWS through throttling, outages and IAM's delays."""

from slipway.errors import SlipwayError
from slipway.gates.retry import Retry, cloud_errors
from slipway.gates.wait import NotYet, Observation
from slipway.runtime.report import Report

_UNKNOWN_PATIENCE = 60  # What was made a moment ago may not be known everywhere yet.


def retry(name: str, report: Report, seconds: int = 300, setting: str | None = None) -> Retry:
    return Retry(name, seconds, report, setting=setting, policy=_policy)


def _policy(failure: SlipwayError) -> Observation | None:
    if "Invalid IAM Instance Profile" in failure.cause:
        return NotYet(failure.cause, failure.fix, _UNKNOWN_PATIENCE)
    return cloud_errors(_UNKNOWN_PATIENCE)(failure)
