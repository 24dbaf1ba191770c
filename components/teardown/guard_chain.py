"""Guards that a destroy meets first, however far `up` got and wherever the last destroy stopped.

A guard that depends on a resource does not exist yet when `up` fails, and has gone when a destroy is interrupted. But
Pulumi deletes in rounds, the resources with the longest chain of dependencies first, and stops after a round that
failed. So a chain of empty steps, made before anything else, can put a guard in the round before any resource.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pulumi

from slipway.components.base import Component
from slipway.components.steps import at_destroy, record
from slipway.payload import Payload
from slipway.runtime.step import Step


@dataclass(frozen=True)
class LadderArgs:
    """`rounds` gives each type of resource a rung to be level with. The rung above it is a guard."""

    guard: Step[Any]
    payload: Payload
    rounds: Mapping[str, int]
    protect: bool
    top: int  # A rung that is a guard in any case. It covers a failed `up` for all the rounds below it.


class Ladder(Component):
    def __init__(self, name: str, args: LadderArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:Ladder", name, opts)
        self._rounds = args.rounds
        self._rungs: list[pulumi.Resource] = []
        guarded = {round + 1 for round in args.rounds.values()} | {args.top}
        for height in range(1, max(guarded) + 1):
            rung, below = f"{name}-{height}", self._rungs[-1:]
            if height in guarded:
                guard = self.child(depends_on=below, protect=args.protect)
                self._rungs.append(at_destroy(rung, args.guard, pulumi.Output.from_input(args.payload), guard))
            else:
                self._rungs.append(record(rung, {}, self.child(depends_on=below)))
        self.register_outputs({})

    def place(self, resource: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        """A transformation for the platform's component."""
        if resource.type_ not in self._rounds:
            return None
        footing = pulumi.ResourceOptions(
            depends_on=pulumi.Output.from_input(self._footing(self._rounds[resource.type_]))
        )
        return pulumi.ResourceTransformationResult(resource.props, pulumi.ResourceOptions.merge(resource.opts, footing))

    async def _footing(self, round: int) -> list[pulumi.Resource]:
        """Waits for the whole ladder without depending on it, or an `up` could fail before the guard above exists."""
        await self._rungs[-1].urn.future()
        return [self._rungs[round - 2]]
