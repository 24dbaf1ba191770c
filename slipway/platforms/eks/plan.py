"""Each pool as a node group: its name, its image type and its subnets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slipway.aws import placement
from slipway.aws.hosts import HostSet
from slipway.aws.offers import Offers
from slipway.config.model import Config
from slipway.features.pools.intent import group_key
from slipway.platforms.eks import names
from slipway.platforms.eks.live import LiveState

_AMI_TYPES = {"x86_64": "AL2023_x86_64_STANDARD", "arm64": "AL2023_ARM_64_STANDARD"}


@dataclass(frozen=True)
class PoolPlan:
    key: str
    group: str
    size: int
    machine: str
    disk_gb: int
    ami_type: str
    zones: Sequence[str]
    kept_subnets: Sequence[str] = ()  # Of a live group, in place of zones. Others would replace it.

    @property
    def spread(self) -> int:
        return len(self.kept_subnets or self.zones)


def plan_pool(config: Config, wanted: HostSet, built: LiveState, zones: Sequence[str], offers: Offers) -> PoolPlan:
    name = wanted.pool
    if live := built.kept(config, name):
        return PoolPlan(
            live.key, live.id, live.size, wanted.machine, wanted.disk_gb, live.ami_type, (), live.subnet_ids
        )
    groups, attempt = built.groups(name), built.next_attempt(name)
    # A group that never came up keeps its key and gets a new name, which makes Pulumi replace it.
    key = next((it.key for it in groups if not it.finished), group_key(name, attempt))
    # A successor starts empty, and the roll fills it.
    size = 0 if any(it.finished for it in groups) else len(wanted.names)
    # As many hosts as there are zones are spread over every zone that offers their type.
    spread = placement.place(replace(wanted, names=zones), [], zones, offers, _AMI_TYPES.__getitem__)
    group, usable = names.node_group(name, attempt), sorted({host.zone for host in spread})
    return PoolPlan(key, group, size, wanted.machine, wanted.disk_gb, spread[0].image_id, usable)
