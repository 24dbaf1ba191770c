"""The step behind a gate."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name

from pydantic import SerializeAsAny, ValidationInfo, field_validator

from slipway.gates.probe import Probe
from slipway.gates.wait import NotYet, Observation, wait
from slipway.payload import Payload
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.runtime.table import PROBES
from slipway.runtime.workspace import Workspace

# Long enough for a gate with a fault of its own to name it in the same run.
_GRACE_SECONDS = 60
_MARKER = "failed"


class GateRequest(Payload):
    name: str
    kind: str
    probe: SerializeAsAny[Probe]
    seconds: int
    passes: int = 1
    setting: str | None = None

    @field_validator("probe", mode="before")
    @classmethod
    def _of_its_kind(cls, probe: object, info: ValidationInfo) -> object:
        if (kind := info.data.get("kind")) not in PROBES:
            raise ValueError(f"this release has no probe {kind!r}")
        return resolve_name(PROBES[kind]).model_validate(probe, context=info.context)


@step()
def run_gate(gate: GateRequest, report: Report) -> str:
    look = unless_run_failed(gate.name, gate.probe.look, report.workspace)
    return wait(gate.name, look, seconds=gate.seconds, passes=gate.passes, setting=gate.setting, report=report).value


def announce_failure(workspace: Workspace) -> None:
    with suppress(OSError):
        (workspace.folder() / _MARKER).write_text(str(time.time()))


def unless_run_failed(
    name: str, look: Callable[[], Observation], workspace: Workspace, clock: Callable[[], float] = time.time
) -> Callable[[], Observation]:
    """Ends a long wait once its run has failed elsewhere. Pulumi shows an error only when every step has ended."""
    started = clock()

    def probe() -> Observation:
        seen = look()
        if isinstance(seen, NotYet) and started < _failed_at(workspace) < clock() - _GRACE_SECONDS:
            sys.exit(f"Gate {name} stopped waiting, because another step has failed. It last saw: {seen.saw}")
        return seen

    return probe


def _failed_at(workspace: Workspace) -> float:
    with suppress(OSError, ValueError):
        return float((workspace.folder() / _MARKER).read_text())
    return 0
