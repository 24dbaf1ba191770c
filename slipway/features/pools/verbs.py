"""The steps that resize and roll pools."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from slipway.runtime.report import report

_SPECS = {"oke": "slipway.platforms.oke.node_pools", "eks": "slipway.platforms.eks.node_groups"}


def _run(module: str, action: str, data: Any) -> None:
    from slipway.features.pools import operations, roll

    getattr(roll, action)(operations.Hands(import_module(module).Pools.model_validate(data), report))


VERBS: dict[str, Callable[[Any], None]] = {
    f"{platform}-{action}": partial(_run, module, action)
    for platform, module in _SPECS.items()
    for action in ("grow", "roll")
}
