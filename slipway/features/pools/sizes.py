"""How many nodes a pool may have."""

from collections.abc import Iterator

from slipway.config.model import Config, Pool
from slipway.config.problems import Checks, Problem, error


def least(pool: Pool) -> int:
    return pool.autoscale.min if pool.autoscale else pool.count


def most(pool: Pool) -> int:
    return pool.autoscale.max if pool.autoscale else pool.count


def _ranges(config: Config) -> Iterator[Problem]:
    for name, pool in config.pools.items():
        low, high = least(pool), most(pool)
        if low > high:
            yield error("pools", f"pools.{name}.autoscale", f"min, {low}, is above max, {high}.", "Swap them.")
        elif not low <= pool.count <= high:
            message = f"the pool would start with {pool.count} nodes, outside its autoscale range."
            yield error("pools", f"pools.{name}.count", message, f"Use {low} to {high}, or widen the range.")


CHECKS: Checks = {_ranges: {"pools.<name>.count"}}
