"""Labels and taints on the running nodes of a managed cluster."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from slipway.components.base import Component
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.steps import on_host
from slipway.config.model import Pool
from slipway.config.taints import parse_taint
from slipway.names import POOL_LABEL
from slipway.scripts import Script


@dataclass(frozen=True)
class PoolSettingsArgs:
    access: ClusterAccess
    pools: Mapping[str, Pool]
    nodes_ready: pulumi.Resource


class PoolSettings(Component):
    def __init__(self, name: str, args: PoolSettingsArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:PoolSettings", name, opts)
        pools = {
            key: {"labels": dict(pool.labels), "taints": [parse_taint(taint) for taint in pool.taints]}
            for key, pool in args.pools.items()
        }
        on_host(
            name,
            args.access.admin,
            Script("pool-settings", seconds=900),
            json.dumps({"label": POOL_LABEL, "pools": pools}, sort_keys=True),
            [args.access.cluster_id],
            self.child(depends_on=[args.access, args.nodes_ready]),
        )
        self.register_outputs({})
