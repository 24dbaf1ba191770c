"""A gate: a resource that exists only once its probe has passed."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from slipway.components.base import Component
from slipway.components.steps import local_step
from slipway.config.model import Timeouts
from slipway.gates.gate import GateRequest, run_gate
from slipway.gates.probe import Probe
from slipway.runtime.table import PROBES, name_in


@dataclass(frozen=True)
class Deadline:
    seconds: int
    setting: str | None = None

    @staticmethod
    def of(timeouts: Timeouts, key: str) -> "Deadline":
        return Deadline(getattr(timeouts, key), f"timeouts.{key}")


@dataclass(frozen=True)
class GateArgs:
    probe: pulumi.Output[Probe]
    deadline: Deadline
    guards: Sequence[pulumi.Input[str]]  # IDs: the gate runs again when one of them changes.
    passes: int = 1


class Gate(Component):
    """`value` is what the probe found, for the few probes that find something."""

    def __init__(self, name: str, args: GateArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:Gate", name, opts)

        def request(probe: Probe) -> GateRequest:
            try:
                kind = name_in(PROBES, type(probe))
            except KeyError:
                cause = f"No step can load the probe of the gate {name}."
                raise pulumi.RunError(f"{cause}\nFix: Make it with `own_probe`.") from None
            return GateRequest(
                name=name,
                kind=kind,
                probe=probe,
                seconds=args.deadline.seconds,
                passes=args.passes,
                setting=args.deadline.setting,
            )

        after = self.child(depends_on=opts.depends_on if opts else None)
        command = local_step(name, run_gate, args.probe.apply(request), args.guards, after)
        self.value = command.stdout
        self.register_outputs({})
