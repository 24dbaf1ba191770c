"""What AWS adds to a kubeadm cluster's changes: the order of new machines, old hosts' keys, and the balancers."""

import asyncio
from collections.abc import Sequence

import pulumi

from slipway.aws.credentials import AwsSettings
from slipway.aws.hosts import HostPlan
from slipway.aws.node_removal import AwsNodeRemoval
from slipway.components.aws.load_balancer import LoadBalancer
from slipway.components.aws.site import Site
from slipway.components.base import deferred
from slipway.components.kubeadm.args import RollingUpdateArgs, Turn
from slipway.kubeadm.changes import Changes


class Rolls:
    def __init__(self, changes: Changes, hosts: Sequence[HostPlan]) -> None:
        self._changes, rolled = changes, {it.name for it in changes.of_role("worker")}
        self._turns: dict[str, Turn] = {it.name: asyncio.Future() for it in hosts if it.name in rolled}

    def turn_of(self, host: HostPlan) -> pulumi.Output[list[pulumi.Resource]] | None:
        """None unless this run replaces the host. A worker's machine waits until the one before it has taken over.

        It waits without depending, which would put a cloud resource above the guards that a destroy must meet first.
        """

        async def wait(earlier: Sequence[Turn]) -> list[pulumi.Resource]:
            for turn in earlier:
                await asyncio.wait([await turn])
            return []

        if host.name not in self._changes.unmade:
            return None
        place = list(self._turns).index(host.name) if host.name in self._turns else 0
        return pulumi.Output.from_input(wait(list(self._turns.values())[:place][-1:]))

    def args(self, site: Site, settings: AwsSettings, balancers: Sequence[LoadBalancer]) -> RollingUpdateArgs:
        for name in self._changes.former_control_planes:
            site.keys_of(name)
        keys = {name: it.permanent.apply(lambda key: key.public) for name, it in site.keys.items()}
        groups = {name: arn for balancer in balancers for name, arn in balancer.groups.items()}
        return RollingUpdateArgs(
            self._changes, keys, deferred(AwsNodeRemoval, settings=settings, groups=groups), self._turns
        )
