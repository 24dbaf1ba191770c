"""Keeps an update of a node pool from putting back the size that state last saw."""

from dataclasses import replace

from slipway.config.model import Config
from slipway.names import ROLE_TAG
from slipway.oci.api import Api, found
from slipway.platforms.oke.live import LiveState
from slipway.platforms.oke.plan import MachinePlan
from slipway.platforms.oke.problem_log import ProblemLog


def with_true_sizes(plan: MachinePlan, config: Config, built: LiveState, api: Api, log: ProblemLog) -> MachinePlan:
    """The provider sends the size whenever it sends the nodes' tags, even if it is told to ignore the size."""
    tags, pools = {**config.cluster_tags, ROLE_TAG: "worker"}, dict(plan.pools)
    for live in built.pools:
        if (pool := pools.get(live.pool)) and pool.key == live.key and live.node_tags != tags:
            with log.requiring("machines", f"pools.{live.pool}"):
                if now := found("read a node pool's size", api.service("clusters").get_node_pool, live.id):
                    pools[live.pool] = replace(pool, size=now.node_config_details.size, keeps_size=False)
    return replace(plan, pools=pools)
