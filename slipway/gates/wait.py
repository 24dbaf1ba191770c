"""The loop behind every gate."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from slipway.errors import SlipwayError
from slipway.gates import history
from slipway.runtime.report import Report

_POLL_SECONDS = 1.0
_MAX_POLL_SECONDS = 5.0
_REPEAT_STATUS_SECONDS = 30
# Seconds to wait on a fault that will not go away: enough for a cloud's replicas to agree, and still a quick report.
HOPELESS = 15

# The links between the operator and whatever a gate waits for, in order. A failure names the first broken one.
Link = Literal["name", "route", "port", "host key", "login", "boot script", "identity", "target health", "service"]


@dataclass(frozen=True)
class Ready:
    saw: str
    value: str = ""  # For the resources that follow.


@dataclass(frozen=True)
class NotYet:
    """With `patience`, the gate gives up once it has seen the same thing for that many seconds."""

    saw: str
    fix: str
    patience: float | None = None
    link: Link = "service"
    pause: float = 0  # The least time before the next look.


@dataclass(frozen=True)
class Never:
    saw: str
    fix: str
    link: Link = "service"


Observation = Ready | NotYet | Never


class GateFailed(SlipwayError):
    def __init__(self, name: str, ending: str, last: NotYet | Never, advice: str = "") -> None:
        super().__init__(f"Gate {name} {ending}: {last.saw}", last.fix + advice)
        self.last = last
        self.link = last.link


def wait(
    name: str,
    probe: Callable[[], Observation],
    *,
    seconds: float,
    passes: int = 1,
    setting: str | None = None,
    report: Report,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Ready:
    """Returns after `passes` Ready answers in a row. `setting` names the deadline in the config."""
    started = reported_at = seen_since = clock()
    streak, previous, note = 0, None, partial(history.note, report.workspace, name)

    def failed(ending: str, last: NotYet | Never, advice: str = "") -> GateFailed:
        note("failed", last.saw)
        return GateFailed(name, ending, last, advice)

    note("started", f"its deadline is {seconds:.0f}s")
    while True:
        asked_at = clock()
        observation = probe()
        now = clock()
        if isinstance(observation, Never):
            raise failed("failed", observation)
        if isinstance(observation, Ready):
            streak, previous = streak + 1, None
            if streak == passes:
                report(f"{name}: ready after {now - started:.0f}s: {observation.saw}")
                note("passed", observation.saw)
                return observation
        else:
            streak, changed = 0, observation.saw != previous
            previous, seen_since = observation.saw, now if changed else seen_since
            if observation.patience is not None and now - seen_since >= observation.patience:
                raise failed("failed", observation)
            if now - started >= seconds:
                longer = f"\nIf it only needs longer, raise {setting}." if setting else ""
                raise failed(f"gave up after {seconds:.0f}s", observation, longer)
            if changed:
                note("waiting", observation.saw)
            if changed or now - reported_at >= _REPEAT_STATUS_SECONDS:
                report(f"{name}: waiting, {now - started:.0f}s of {seconds:.0f}s: {observation.saw}")
                reported_at = now
        rest = _rest(now - asked_at, now - started)
        sleep(max(rest, observation.pause) if isinstance(observation, NotYet) else _POLL_SECONDS)


def _rest(look_seconds: float, waited: float) -> float:
    """At most one look a second. Slow answers mean a busy host or a throttled API, and those get a longer rest."""
    longest = min(_MAX_POLL_SECONDS, max(_POLL_SECONDS, waited / 60))
    return max(_POLL_SECONDS - look_seconds, min(look_seconds - _POLL_SECONDS, longest))
