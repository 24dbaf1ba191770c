"""The platforms, found by their folders, so that a new one needs no edit elsewhere."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from slipway import platforms
from slipway.config.model import Config
from slipway.platforms.contract import Platform
from slipway.runtime.state import StackRecord, State


@cache
def by_name() -> dict[str, Platform]:
    folders = (it.name for it in iter_modules(platforms.__path__) if it.ispkg)
    found: list[Platform] = [import_module(f"{platforms.__name__}.{it}.platform").PLATFORM for it in folders]
    return {it.name: it for it in found}


def of_config(config: Config) -> Platform:
    return by_name()[config.platform.name]


def of_state(state: State) -> Platform | None:
    """None for an empty stack, and for a program of the user's own."""
    record = StackRecord.find(state)
    return by_name().get(record.platform) if record else None
