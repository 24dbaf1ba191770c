"""Steps that only a run which changes a live cluster has work for.

None has a `delete`: Pulumi deletes machines only after every other step has passed, and a destroy runs none of them.
"""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

import pulumi
from pulumi_command import local

from slipway.components.steps import kept, local_step, record
from slipway.kubeadm import live
from slipway.kubeadm.backup import restoring
from slipway.kubeadm.spec import Join
from slipway.payload import Payload
from slipway.runtime.state import Record
from slipway.runtime.step import Step, receipt


class ChangeSteps:
    """No component of its own, since nothing may wait for all of them."""

    def __init__(self, parent: pulumi.Resource | None, cluster: str, earlier: Collection[str]) -> None:
        self._parent, self._cluster, self._prefix, self._earlier = parent, cluster, f"{cluster}-{live.CHANGE}", earlier
        self.passed: dict[str, asyncio.Future[None]] = {}

    def run(
        self,
        name: str,
        change: Step[Any],
        request: pulumi.Output[Payload],
        after: Sequence[pulumi.Resource],
        triggers: Sequence[str] = (),
    ) -> pulumi.Resource:
        step = local_step(self._prefix + name, change, request, triggers, self._options(after))
        passed = self.passed[name] = asyncio.ensure_future(_require_passed(name, step, request))
        pulumi.Output.all(passed)  # Pulumi waits for every output, and fails with it.
        return step

    def stage_restore(
        self, request: pulumi.Output[Join], restore_id: str, after: Sequence[pulumi.Resource]
    ) -> pulumi.Resource:
        """It needs no receipt: `slipway restore` never passes --continue-on-error."""
        return local_step(self._prefix + "restore-stage", restoring.stage, request, [restore_id], self._options(after))

    def record(self, facts: Record, after: Sequence[pulumi.Resource], *, of: str = "") -> pulumi.Resource:
        return record(self._cluster, facts, self._options(after), of=of)

    def keep(self, *names: str) -> None:
        for name in (it for it in names if it in self._earlier):
            kept(self._prefix + name, self._parent)

    def _options(self, after: Sequence[pulumi.Resource]) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self._parent, depends_on=list(after))


async def _require_passed(name: str, step: local.Command, request: pulumi.Output[Payload]) -> None:
    """Under --continue-on-error, only the program's own failure keeps Pulumi from deleting the old machines."""
    said, asked = await step.stdout.future(), await request.future()
    if pulumi.runtime.is_dry_run():
        return
    if asked is None or said != receipt(asked.stored()):
        raise pulumi.RunError(f"The step {name} has not passed, so this run stops before it deletes any machine.")
