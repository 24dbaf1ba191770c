"""Each pool as a node group, with its name, image type and subnets, and each add-on's version."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from slipway.aws import placement
from slipway.aws.api import Api, every
from slipway.aws.hosts import HostSet
from slipway.aws.offers import Offers
from slipway.config.model import Config
from slipway.errors import SettingError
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


def addon_versions(api: Api, built: LiveState, minor: str) -> dict[str, str]:
    """An add-on keeps its version until the cluster is upgraded, and then takes EKS's default for the new minor."""
    if not built.is_behind(minor):
        return {name: it.inputs["addonVersion"] for name, it in built.addons.items() if "addonVersion" in it.inputs}
    return {
        name: _addon_version(api, name, it.outputs.get("addonVersion", ""), minor) for name, it in built.addons.items()
    }


def _addon_version(api: Api, name: str, live: str, minor: str) -> str:
    listed = every(api.eks.describe_addon_versions, lambda it: it["addons"], addonName=name, kubernetesVersion=minor)
    builds = [build for addon in listed for build in addon["addonVersions"]]
    if not builds:
        cause = f"EKS has no version of the add-on {name} for {minor}."
        raise SettingError("kubernetes.version", cause, "Set the version back until it has.", check="versions")
    offered = [it["addonVersion"] for it in builds]
    defaults = [
        it["addonVersion"]
        for it in builds
        if any(fit.get("defaultVersion") and fit["clusterVersion"] == minor for fit in it["compatibilities"])
    ]
    # Never back from one that somebody chose.
    return str(max([*(defaults or offered), *({live} & {*offered})], key=_numbers))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
