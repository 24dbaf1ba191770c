"""The step that stops the destroy of a protected stack, however far the last `up` got.

Pulumi first deletes the resource with the longest chain of dependencies (see guard_chain.py). So the step depends on a
chain of empty steps that is longer than any other in the stack, and is created before everything else.
"""

import pulumi

from slipway.components.base import Component
from slipway.components.steps import at_destroy, record
from slipway.config.model import Config
from slipway.runtime.protection import STEP, Protected, refuse_destroy
from slipway.runtime.state import State

# The longest chain of a stack with no workers, in the middle of an upgrade and a roll, with room to spare.
_LEVELS = 72
_LEVELS_PER_WORKER = 2  # Its join and its rolling update each come after another worker's.


class Protection(Component):
    def __init__(self, config: Config, state: State, marker: pulumi.Resource, opts: pulumi.ResourceOptions) -> None:
        """The step refuses for as long as `marker` is protected."""
        name = f"{config.name}-{STEP}"
        super().__init__("index:Protection", name, opts)
        # The chain never shrinks, since the steps of removed hosts stay in state until a run has passed.
        built = sum(it.name.startswith(f"{name}-level-") for it in state.resources)
        below = [marker]
        for level in range(max(built, _LEVELS + _LEVELS_PER_WORKER * _driven_workers(config))):
            below = [record(f"{name}-level-{level + 1}", {}, self.child(depends_on=below))]
        payload = pulumi.Output.from_input(Protected(cluster=config.name))
        self._step = at_destroy(name, refuse_destroy, payload, self.child(depends_on=below))
        self.register_outputs({})

    def first(self) -> pulumi.ResourceOptions:
        """Makes a resource wait for the step without depending on it, which would make its chain the longer one."""

        async def wait() -> list[pulumi.Resource]:
            await self._step.urn.future()
            return []

        return pulumi.ResourceOptions(depends_on=pulumi.Output.from_input(wait()))


def _driven_workers(config: Config) -> int:
    """A cloud's node pool is one resource, whatever its size."""
    return len(config.hosts) + (sum(pool.count for pool in config.pools.values()) if config.control_plane else 0)
