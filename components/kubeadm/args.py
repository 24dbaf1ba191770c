"""What a platform gives its kubeadm cluster."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi

from slipway.aws.node_removal import AwsNodeRemoval
from slipway.components.kubeadm.member import Member
from slipway.components.ready_host import UsableHost
from slipway.config.model import Config
from slipway.kubeadm import nodes
from slipway.kubeadm.changes import Changes
from slipway.kubeadm.nodes import NodeSettings
from slipway.kubernetes.helm import Release

Turn = asyncio.Future[asyncio.Future[None]]


@dataclass(frozen=True)
class RollingUpdateArgs:
    changes: Changes = field(default_factory=Changes)
    host_keys: Mapping[str, pulumi.Output[str]] = field(default_factory=dict)  # Where the stack made them, by host.
    cloud: pulumi.Input[AwsNodeRemoval] | None = None
    # By worker. Each is given what its hand-over ends with, for the machine that is next to be made.
    turns: Mapping[str, Turn] = field(default_factory=dict)


@dataclass(frozen=True)
class KubeadmClusterArgs:
    config: Config
    admin: UsableHost
    control_planes: Sequence[Member]
    etcd: Sequence[Member]
    workers: Sequence[Member]
    before_init: Sequence[pulumi.Resource]  # Whatever makes `api-int` lead to the control planes.
    cloud_controller: pulumi.Input[Release] | None = None
    founders: Sequence[str] | None = None  # From `built.founders`.
    release: str | None = None  # The patch that the nodes' images hold, for a new cluster.
    restore: str | None = None  # From `order.latest`.
    turnover: RollingUpdateArgs = field(default_factory=RollingUpdateArgs)
    admin_has_curl: pulumi.Resource | None = None  # Where that is sooner than the admin host is ready.

    @property
    def is_new(self) -> bool:
        """Nothing is served yet, and no edit or repair is under way, so more can happen side by side."""
        return self.founders is None and not self.restore

    @property
    def first_nodes(self) -> list[Member]:
        """Enough for ingress's two pods to spread, and for a proof of the pod network."""
        hosts = self.workers or self.control_planes[:2]
        return [it for it in (*self.control_planes, *self.workers) if it.ingress or it in hosts]

    @property
    def restores(self) -> list[str]:
        """A trigger: a restore clears the hosts, so whatever filled them runs again."""
        return [self.restore] if self.restore else []

    def settings(self, member: Member) -> NodeSettings:
        pool = member.pool if member in self.workers else nodes.CONTROL_PLANE_POOL
        return NodeSettings.of(pool, member.labels, member.taints, ingress=member.ingress, compact=not self.workers)
