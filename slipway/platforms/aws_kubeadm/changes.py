"""Which of a kubeadm cluster's instances a run replaces or removes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from slipway.aws.hosts import NODE_ROLES, HostPlan
from slipway.aws.live import INSTANCE, Built, host_of
from slipway.config.model import Config
from slipway.errors import SettingError
from slipway.kubeadm import changes
from slipway.kubeadm.changes import Changes, Outgoing
from slipway.runtime.state import Resource, State


def _instances(config: Config, resources: Sequence[Resource]) -> list[tuple[HostPlan, Resource]]:
    instances = (it for it in resources if it.type == INSTANCE)
    found = [(host_of(it.name.removeprefix(f"{config.name}-"), it.inputs), it) for it in instances]
    return [(host, it) for host, it in found if host.role in NODE_ROLES and it.outputs.get("privateIp")]


def _outgoing(host: HostPlan, instance: Resource) -> Outgoing:
    address = instance.outputs["privateIp"]
    return Outgoing(host.name, host.role, instance.id, address, address, instance.outputs["privateDns"])


def of(config: Config, state: State, wanted: Sequence[HostPlan]) -> Changes:
    """An instance that a failed run replaced is still there, and may still be a node."""
    unwanted = [(host, it) for host, it in _instances(config, state.resources) if host not in wanted]
    outgoing = [_outgoing(*it) for it in (*_instances(config, state.replaced), *unwanted)]
    names, prefix = {it.name for it in wanted}, f"{config.name}-"
    keyed = (it.name.removeprefix(prefix) for it in state.of_type("slipway:index:HostKeys"))
    former = [name for name in keyed if re.fullmatch("control-plane-[0-9]", name) and name not in names]
    found = Changes.of(config, state, outgoing, {host.name for host, _ in unwanted} & names)
    return replace(found, former_control_planes=former)


def refusals(config: Config, state: State, wanted: Sequence[HostPlan]) -> Iterator[SettingError]:
    gone = changes.removed(state)
    for host, instance in _instances(config, state.resources):
        if instance.id in gone and host in wanted:
            yield changes.too_late(f"pools.{host.pool}.count" if host.pool else "controlPlane.count", host.name)
    live, kept = (sum(it.role == "control-plane" for it in some) for some in (Built(state).hosts.values(), wanted))
    yield from changes.shrinking(config, "controlPlane.count", live, kept)
