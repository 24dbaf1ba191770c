"""What a platform gives its kubeadm cluster."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi

from slipway.aws.node_removal import AwsNodeRemoval
from slipway.components.base import deferred
from slipway.components.ready_host import UsableHost
from slipway.config.model import Config
from slipway.kubeadm import nodes
from slipway.kubeadm.changes import Changes
from slipway.kubeadm.nodes import NodeSettings
from slipway.kubeadm.spec import Machine
from slipway.kubernetes.helm import Release

Turn = asyncio.Future[asyncio.Future[None]]


@dataclass(frozen=True)
class Member:
    name: str
    host: UsableHost
    address: pulumi.Output[str]
    node_name: pulumi.Input[str]
    pool: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[str] = ()
    ingress: bool = False

    @property
    def machine(self) -> pulumi.Output[Machine]:
        return deferred(Machine, ssh=self.host.ssh, address=self.address, node_name=self.node_name)


@dataclass(frozen=True)
class RollingUpdateArgs:
    host_keys: Mapping[str, pulumi.Output[str]] = field(default_factory=dict)  # Where the stack made them, by host.
    cloud: pulumi.Input[AwsNodeRemoval] | None = None
    # By worker. Each resolves to the end of that worker's replacement, which the next new machine waits for.
    turns: Mapping[str, Turn] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class KubeadmClusterArgs:
    config: Config
    admin: UsableHost
    control_planes: Sequence[Member]
    etcd: Sequence[Member]
    workers: Sequence[Member]
    before_init: Sequence[pulumi.Resource]  # Whatever makes `api-int` lead to the control planes.
    cloud_controller: pulumi.Input[Release] | None = None
    changes: Changes = field(default_factory=Changes)
    release: str | None = None  # The patch that the nodes' images hold, for a new cluster.
    rolling_update: RollingUpdateArgs = field(default_factory=RollingUpdateArgs)
    admin_has_curl: pulumi.Resource | None = None  # A step after which it has, if that is before it is ready.

    @property
    def is_new(self) -> bool:
        """Nothing is served yet, and no edit or repair is under way, so more can happen side by side."""
        return self.changes.first_machines is None and not self.restores

    @property
    def first_nodes(self) -> list[Member]:
        """Enough for ingress's two pods to spread, and for a proof of the pod network."""
        hosts = self.workers or self.control_planes[:2]
        return [it for it in (*self.control_planes, *self.workers) if it.ingress or it in hosts]

    @property
    def restores(self) -> list[str]:
        """A trigger: a restore clears the hosts, so whatever filled them runs again."""
        return [self.changes.restore_id] if self.changes.restore_id else []

    def settings(self, member: Member) -> NodeSettings:
        pool = member.pool if member in self.workers else nodes.CONTROL_PLANE_POOL
        return NodeSettings.of(pool, member.labels, member.taints, ingress=member.ingress, compact=not self.workers)


def ingress_members(control_planes: Sequence[Member], workers: Sequence[Member]) -> list[Member]:
    """The ingress load balancer's targets."""
    return [member for member in (*control_planes, *workers) if member.ingress] or list(workers or control_planes)
