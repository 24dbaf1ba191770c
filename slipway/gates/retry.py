"""Repeats calls through throttling, outages and a cloud's delays, and never through a refusal that will last."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from slipway.errors import CloudError, SlipwayError
from slipway.gates.probe import diagnosed
from slipway.gates.wait import NotYet, Observation, Ready, wait
from slipway.runtime.report import Report

T = TypeVar("T")

# What a failure means for the wait. None lets it through.
Policy = Callable[[SlipwayError], Observation | None]


def cloud_errors(missing_patience: float | None = None) -> Policy:
    """With `missing_patience`, a resource may be unknown for that long, as when it was made or deleted just now."""

    def judge(failure: SlipwayError) -> Observation | None:
        if isinstance(failure, CloudError) and failure.transient:
            return NotYet(failure.cause, failure.fix)
        if isinstance(failure, CloudError) and failure.missing and missing_patience is not None:
            return NotYet(failure.cause, failure.fix, missing_patience)
        return None

    return judge


@dataclass(frozen=True)
class Retry:
    """`setting` names the deadline in the config. A host that SSH does not reach is diagnosed, as in any gate."""

    name: str
    seconds: float
    report: Report
    setting: str | None = None
    policy: Policy = cloud_errors()  # noqa: RUF009 (a function)

    def until(self, look: Callable[[], Observation], passes: int = 1, *, quiet: bool = False) -> Ready:
        """With `quiet`, only a wait gets a status line, and not its end."""

        def probe() -> Observation:
            seen.append(diagnosed(lambda: self._judged(look)))
            return seen[-1]

        def write(line: str) -> None:
            if not (quiet and isinstance(seen[-1], Ready)):
                self.report.write(line)

        seen: deque[Observation] = deque(maxlen=1)
        report = replace(self.report, write=write)
        return wait(self.name, probe, seconds=self.seconds, passes=passes, setting=self.setting, report=report)

    def call(self, work: Callable[[], T]) -> T:
        """What `work` returns once it gets through. Only a call that has to wait enters the gates' history."""
        results: list[T] = []

        def attempt() -> Observation:
            results.append(work())
            return Ready("the call got through")

        first = [diagnosed(lambda: self._judged(attempt))]
        if not results:
            self.until(lambda: first.pop() if first else attempt(), quiet=True)
        return results[0]

    def _judged(self, look: Callable[[], Observation]) -> Observation:
        try:
            return look()
        except SlipwayError as failure:
            if (seen := self.policy(failure)) is None:
                raise
            return seen
