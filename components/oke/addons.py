"""What the short names of `addons` need of OKE: its add-ons, and the autoscaler's policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
import pulumi_oci as oci
from pulumi_oci import containerengine as oke

from slipway.components.base import Component
from slipway.components.features.addons import FromCloud, managed_gate
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.gate import Gate
from slipway.components.oke.cluster import Cluster
from slipway.components.oke.identity import WorkloadIdentity, WorkloadIdentityArgs
from slipway.config.model import Config
from slipway.config.short_names import AUTOSCALER, CERT_MANAGER, METRICS
from slipway.features.addons import catalog
from slipway.platforms.oke import addons


@dataclass(frozen=True)
class NamedAddonsArgs:
    config: Config
    cluster: Cluster
    access: ClusterAccess
    nodes_ready: Gate
    pool_ids: Mapping[str, pulumi.Output[str]]
    home_provider: oci.Provider


class NamedAddons(Component):
    def __init__(self, name: str, args: NamedAddonsArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("oci:NamedAddons", name, opts)
        config, cluster, placement = args.config, args.cluster, args.cluster.args.placement
        for grant in addons.grants(config, placement.compartment_id):
            if config.identity.existing:
                cluster.cluster_id.apply(grant.statements).apply(self._announce)
            else:
                identity = WorkloadIdentityArgs(grant, cluster.cluster_id, placement.tags, args.home_provider)
                WorkloadIdentity(identity, self.child())
        scaled = {pool: args.pool_ids[pool] for pool, it in config.pools.items() if it.autoscale}
        gates: dict[str, Gate] = {}
        for short, (addon, way) in catalog.managed(config).items():
            pools = pulumi.Output.from_input(scaled if short == AUTOSCALER else {})
            made = oke.Addon(
                f"{name}-addon-{short}",
                cluster_id=cluster.cluster_id,
                addon_name=way.name,
                version=addon.version,
                configurations=pools.apply(partial(_configurations, config, short)),
                remove_addon_resources_on_delete=True,
                opts=self.child(
                    depends_on=pulumi.Output.from_input(
                        _passed(gates[CERT_MANAGER] if short == METRICS else args.nodes_ready)
                    ),
                    deleted_with=cluster,
                    delete_before_replace=True,
                ),
            )
            # After the add-on, because its provider takes one that needs attention for a success.
            gates[short] = managed_gate(config, short, args.access, self.after(args.access, made))
        self.provided = FromCloud([self] if gates else [], groups=scaled)
        self.register_outputs({})

    def _announce(self, statements: Sequence[str]) -> None:
        for line in ("Ask an administrator to add the autoscaler's statements to a policy:", *statements):
            pulumi.log.info(line, self)


def _configurations(config: Config, name: str, pool_ids: Any) -> list[oke.AddonConfigurationArgs]:
    return [
        oke.AddonConfigurationArgs(key=key, value=it) for key, it in addons.arguments(config, name, pool_ids).items()
    ]


async def _passed(gate: Gate) -> list[pulumi.Resource]:
    """Waits for a gate without depending on it, which would lift the add-on above the guards of a destroy."""
    await gate.value.future()
    return []
