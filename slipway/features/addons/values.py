"""Values of free form."""

from collections.abc import Iterator, Mapping
from typing import Any

from slipway.config.values import Opened, is_encrypted


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """As Helm merges: maps key by key, and anything else whole."""
    both = {key for key in base.keys() & over.keys() if isinstance(base[key], dict) and isinstance(over[key], dict)}
    return {**base, **over, **{key: merged(base[key], over[key]) for key in both}}


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list) and not is_encrypted(value):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def is_secret(leaf: Any) -> bool:
    return isinstance(leaf, Opened) or is_encrypted(leaf)
