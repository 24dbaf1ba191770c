"""The edits of the config that no `up` has finished. A restore runs the whole program, so it would apply them."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict, SecretStr

from slipway.config.model import Config
from slipway.config.values import Opened, is_encrypted
from slipway.runtime.state import Record, State

# How Slipway reaches the hosts and the backups, and how long it waits. The version has a check of its own.
_IGNORED = (
    *("access.allowedCidrs", "ssh.*", "hosts.*.hostKey", "backup.key", "backup.s3.*", "backup.host"),
    *("timeouts.*", "preflight.*", "kubernetes.version"),
)


class AppliedSettings(Record):
    """The result of `settings` in the last `up` that finished. It is a secret, as a chart's values may be."""

    resource = "applied-settings"
    model_config = ConfigDict(extra="allow")


def settings(config: Config) -> dict[str, str]:
    """Without defaults, so that a new setting is no edit, and without secrets, which the CLI sees encrypted."""
    return {path: it for path, it in _leaves(config, "") if not any(fnmatchcase(path, pattern) for pattern in _IGNORED)}


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, SecretStr | Opened) or is_encrypted(value):
        yield path, "a secret"
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            if (given := getattr(value, name)) != field.default:
                yield from _leaves(given, f"{path}.{field.alias}".lstrip("."))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from list(_leaves(item, f"{path}.{key}")) or [(f"{path}.{key}", "set")]
    elif isinstance(value, list):
        parts = (" ".join(leaf).lstrip(". ") for item in value for leaf in sorted(_leaves(item, "")))
        yield path, f"[{', '.join(parts)}]"
    else:
        yield path, json.dumps(value) if isinstance(value, bool) else str(value)


def pending(config: Config, state: State) -> list[str] | None:
    """None if state, which must show its secrets, has no record to compare with."""
    if not (applied := AppliedSettings.find(state)):
        return None
    was, now = applied.model_dump(), settings(config)
    edited = sorted(path for path in was.keys() | now.keys() if was.get(path) != now.get(path))
    return [f"{path} was {was.get(path, 'unset')}" for path in edited]
