"""The step behind a gate."""

from pkgutil import resolve_name

from pydantic import SerializeAsAny, ValidationInfo, field_validator

from slipway.gates.cancel import unless_run_failed
from slipway.gates.probe import Probe
from slipway.gates.wait import wait
from slipway.payload import Payload
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.runtime.table import PROBES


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
