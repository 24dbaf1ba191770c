"""What a live stack on AWS already has: choices to keep, and settings that can no longer change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from slipway.aws.hosts import HostPlan, HostSet
from slipway.aws.layout import layout_of
from slipway.aws.names import group_name
from slipway.config.model import Config
from slipway.config.traits import Capability
from slipway.errors import SettingError
from slipway.names import POOL_LABEL, ROLE_TAG
from slipway.runtime.state import State

_PROVIDER = "pulumi:providers:aws"
_VPC = "aws:ec2/vpc:Vpc"
_SUBNET = "aws:ec2/subnet:Subnet"
_GROUP = "aws:ec2/securityGroup:SecurityGroup"
INSTANCE = "aws:ec2/instance:Instance"
_BALANCER = "aws:lb/loadBalancer:LoadBalancer"
_STEP = "command:local:Command"
_NEW_STACK = "build a new stack and move your workloads"

Comparison = tuple[str, object, object]  # A setting's path, its live value and its wanted value.


@dataclass(frozen=True)
class _Foundation:
    name: str
    region: str
    account_id: str


class Built:
    def __init__(self, state: State) -> None:
        self._state = state
        self._foundation = _foundation(state)
        self._name = self._foundation.name if self._foundation else ""
        instances = {it.name.removeprefix(f"{self._name}-"): it.inputs for it in state.of_type(INSTANCE)}
        self.hosts = {name: host_of(name, inputs) for name, inputs in instances.items()}

    @property
    def account_id(self) -> str | None:
        return self._foundation.account_id if self._foundation else None

    @property
    def zones(self) -> dict[int, str]:
        """By their slot in the VPC's range. An `up` that failed may have left gaps."""
        return {int(it.name.rpartition("-")[2]): it.inputs["availabilityZone"] for it in self._state.of_type(_SUBNET)}

    def members(self, wanted: HostSet) -> list[HostPlan]:
        return [host for host in self.hosts.values() if (host.role, host.pool) == (wanted.role, wanted.pool)]

    def as_before(self, wanted: HostSet) -> HostSet:
        """After an `image` was tried and taken out again, the set returns to the image that it had."""
        replaced = (host_of(it.name, it.inputs) for it in self._state.replaced if it.type == INSTANCE)
        same = (it for it in replaced if (it.role, it.pool) == (wanted.role, wanted.pool) and wanted.fits(it))
        return replace(wanted, image_id=next((it.image_id for it in same), wanted.image_id))

    def refusals(self, config: Config, region: str) -> Iterator[SettingError]:
        for path, live, wanted in self._foundations(config, region):
            if live != wanted:
                cause = f"the stack was built with {live}, and {wanted} would replace the cluster."
                yield SettingError(path, cause, f"Set it back to {live}, or {_NEW_STACK}.")
        yield from self._lost_zones(config)
        for wanted_set in layout_of(config).host_sets():
            if wanted_set.role not in ("bastion", "admin"):
                changes = self._rolls if config.platform.has(Capability.KUBEADM) else self._changed_hosts
                yield from changes(wanted_set)

    def _foundations(self, config: Config, region: str) -> Iterator[Comparison]:
        if not self._foundation:
            return
        yield "name", self._name, config.name
        yield "aws:region", self._foundation.region, region
        yield "account.awsAccountId", self.account_id, config.account.aws_account_id or self.account_id
        existing, own = config.network.existing, "a network of its own"
        groups = {group.inputs["name"]: group.inputs["vpcId"] for group in self._state.of_type(_GROUP)}
        if vpc := self._state.inputs(_VPC, self._name):
            yield "network.existing", own, existing.id if existing else own
            if not existing:
                yield "network.cidr", vpc["cidrBlock"], str(config.network.cidr)
        elif groups:
            yield "network.existing", next(iter(groups.values())), existing.id if existing else own
        if any(host.role == "control-plane" for host in self.hosts.values()):
            # By the group, which is made before any host: an `up` may have failed to launch the etcd hosts.
            layouts = {True: "separate etcd hosts", False: "etcd on the control planes"}
            separate = bool(config.control_plane and config.control_plane.etcd)
            yield "controlPlane.etcd", layouts[group_name(self._name, "etcd") in groups], layouts[separate]

    def _lost_zones(self, config: Config) -> Iterator[SettingError]:
        existing, wanted, live = config.network.existing, config.network.zones, sorted(set(self.zones.values()))
        if existing and not live:
            used = {it.inputs["subnetId"] for it in self._state.of_type(INSTANCE)}
            used.update(subnet for it in self._state.of_type(_BALANCER) for subnet in it.inputs["subnets"])
            if lost := sorted(used - {*existing.public_subnets, *existing.private_subnets}):
                cause = f"the cluster's hosts or balancers are in {', '.join(lost)}, and cannot move."
                yield SettingError("network.existing", cause, f"List those subnets again, or {_NEW_STACK}.")
        elif not (
            set(live) <= {zone.lower() for zone in wanted}
            if isinstance(wanted, list)
            else len(live) <= (wanted or len(live))
        ):
            cause = f"the stack was built in {', '.join(live)}. A zone can be added, but not taken away."
            yield SettingError("network.zones", cause, f"Keep those zones, or {_NEW_STACK}.")

    def _rolls(self, wanted: HostSet) -> Iterator[SettingError]:
        members = self.members(wanted)
        groups = {group.inputs["name"] for group in self._state.of_type(_GROUP)}
        holder = "etcd" if group_name(self._name, "etcd") in groups else "control-plane"
        if wanted.role == holder and len(members) == 1:
            for setting, was, now in _differences(members[0], wanted):
                cause = f"{members[0].name} holds the only copy of etcd's data, and {now} would replace that host."
                more = "go to three control planes first" if holder == "control-plane" else _NEW_STACK
                yield SettingError(f"{wanted.path}.{setting}", cause, f"Set it back to {was}, and {more}.")
        if wanted.role == "etcd" and members:
            yield from self._changed_count(wanted, members)

    def _changed_hosts(self, wanted: HostSet) -> Iterator[SettingError]:
        if not (members := self.members(wanted)):
            return
        for setting, was, now in _differences(members[0], wanted):
            cause = f"these hosts were built with {was}, and {now} would rebuild or stop them all at once."
            add_a_pool = "Add a pool with the new settings under another name, run `pulumi up`, then remove this one."
            fix = add_a_pool if wanted.pool else f"Set it back to {was}, or {_NEW_STACK}."
            yield SettingError(f"{wanted.path}.{setting}", cause, fix)
        if not wanted.pool:
            yield from self._changed_count(wanted, members)

    def _changed_count(self, wanted: HostSet, members: list[HostPlan]) -> Iterator[SettingError]:
        live = 1 + max(int(host.name.rpartition("-")[2]) for host in members)
        # The step that started etcd has a trigger for each member, including one whose host was lost since.
        started = len(self._state.inputs(_STEP, f"{self._name}-etcd").get("triggers", ()))
        if wanted.role == "etcd" and started not in (0, len(wanted.names)):
            cause, live = f"etcd runs on {started} hosts, and this release cannot change its members.", started
        elif len(wanted.names) < live:
            cause = f"the cluster has {live} of these hosts, and removing one could cost etcd its quorum."
        else:
            return
        yield SettingError(f"{wanted.path}.count", cause, f"Set it back to {live}, or {_NEW_STACK}.")


def _differences(live: HostPlan, wanted: HostSet) -> list[Comparison]:
    settings: list[Comparison] = [
        ("machine", live.machine, wanted.machine),
        ("diskGb", live.disk_gb, wanted.disk_gb),
        ("image", live.image_id, wanted.image_id or live.image_id),
        ("spot", str(live.spot).lower(), str(wanted.spot).lower()),
    ]
    return [(setting, was, now) for setting, was, now in settings if was != now]


def _foundation(state: State) -> _Foundation | None:
    """From the provider, which is stored with the region and the account, once it has made something."""
    providers = [provider for provider in state.of_type(_PROVIDER) if "allowedAccountIds" in provider.inputs]
    if not providers or not any(resource.type.startswith("aws:") for resource in state.resources):
        return None
    inputs = providers[0].inputs
    accounts = inputs["allowedAccountIds"]
    (account_id,) = json.loads(accounts) if isinstance(accounts, str) else accounts
    return _Foundation(providers[0].name.removesuffix("-aws"), inputs["region"], account_id)


def host_of(name: str, inputs: dict[str, Any]) -> HostPlan:
    return HostPlan(
        name,
        inputs["tags"][ROLE_TAG],
        inputs["tags"].get(POOL_LABEL, ""),
        inputs["instanceType"],
        inputs["availabilityZone"],
        inputs["ami"],
        int(inputs["rootBlockDevice"]["volumeSize"]),
        bool(inputs.get("instanceMarketOptions")),
    )
