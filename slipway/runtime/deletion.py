"""Why a step's `delete` is running. Pulumi runs it for a replaced step too, whose successor still needs the cluster."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from slipway.errors import SlipwayError
from slipway.runtime.backend import stacks
from slipway.runtime.state import Resource, State, read_state


@dataclass(frozen=True)
class Deletion:
    stack: str
    verb: str
    step: str  # The end of the step's name. Empty where a stack has one step of this verb.

    def state(self) -> State:
        """The state of this very run, which Pulumi saves before each operation."""
        if os.environ.get("PULUMI_SKIP_CHECKPOINTS", "").lower() in ("1", "true"):
            raise SlipwayError(
                "With PULUMI_SKIP_CHECKPOINTS a step cannot tell a destroy from a replacement, so it did nothing.",
                "Unset PULUMI_SKIP_CHECKPOINTS and run the same command again.",
            )
        try:
            return read_state(self.stack)
        except SlipwayError as failure:
            # `pulumi stack rename` leaves the old name in stored steps.
            for other in stacks() if "no stack named" in failure.cause else ():
                with suppress(SlipwayError):
                    if self._among((state := read_state(other["name"])).deleting):
                        return state
            raise

    def is_of_replaced_step(self, state: State) -> bool:
        """A destroy deletes both copies of a replaced step, and the work is left to the newer one."""
        return bool(self._among(state.replaced)) and all(it.is_replaced for it in self._among(state.deleting))

    def _among(self, resources: Iterable[Resource]) -> list[Resource]:
        return [it for it in resources if it.name.endswith(self.step) and it.verb == self.verb]
