"""A gate: a resource that exists only once its probe has passed."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from slipway.components.base import Component
from slipway.components.steps import across_hosts
from slipway.config.model import Timeouts
from slipway.gates.probe import GateRequest, Probe
from slipway.runtime.steps import PROBES

_KINDS = {location: kind for kind, location in PROBES.items()}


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
            if (kind := _KINDS.get(f"{type(probe).__module__}:{type(probe).__name__}")) is None:
                raise pulumi.RunError(f"No step can load the probe of the gate {name}.\nFix: Make it with `own_probe`.")
            return GateRequest(
                name=name,
                kind=kind,
                probe=probe.model_dump(mode="json", exclude_defaults=True),
                seconds=args.deadline.seconds,
                passes=args.passes,
                setting=args.deadline.setting,
            )

        after = self.child(depends_on=opts.depends_on if opts else None)
        command = across_hosts(name, "gate", args.probe.apply(request), args.guards, after)
        self.value = command.stdout
        self.register_outputs({})
