"""Turns a stack's keys into typed settings, or into every problem that they have."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from slipway.config import end_of_support, secrecy
from slipway.config.limits import MAX_ENVIRONMENT_BYTES
from slipway.config.model import PLATFORMS, Config, platform_of
from slipway.config.problems import Problem, error, warning
from slipway.config.salvage import salvage
from slipway.config.schema import NAMED_SECTIONS, generic
from slipway.config.tree import namespace, own_settings, path_of
from slipway.config.values import shown
from slipway.errors import SettingError
from slipway.payload import Payload
from slipway.platforms.contract import ONLY_ON, SHARED_CHECKS, TRAITS, Platform

_DEEPEST_SETTING = 3


@dataclass(frozen=True)
class Parsed:
    """`config` is None exactly when a problem is an error."""

    config: Config | None
    provider: Payload
    problems: list[Problem]


def parse(keys: Mapping[str, Any], today: date | None = None, decrypted: Collection[str] = ()) -> Parsed:
    """`decrypted` has the keys that held a secret before Pulumi opened it."""
    try:
        own = own_settings(keys)
    except SettingError as past:
        return Parsed(None, Payload(), [error("limit", past.path, past.cause.removeprefix(f"{past.path}: "), past.fix)])
    name = platform_of(own)
    platform = TRAITS.get(name, Platform({}))
    provider, problems = platform.check_provider_keys(namespace(keys, platform.provider or ""))
    problems += [*_size(own), *_merged_names(own), *secrecy.check(own, decrypted)]
    if name in TRAITS:
        problems += _foreign_keys(keys, name)
        own = _honoured(own, name, (), problems)
    kept = salvage(own)
    config = kept.config
    checks = {**SHARED_CHECKS, **platform.checks}
    found = [problem for check, reads in checks.items() if kept.knows(reads) for problem in check(config)]
    if kept.knows({"platform"}) and config.kubernetes.version:
        found += end_of_support.check(config, today or date.today())
    problems += kept.problems + kept.sound(found)
    problems = [it for it in problems if it.severity == "error" or it.check not in config.preflight.skip]
    failed = any(problem.severity == "error" for problem in problems)
    return Parsed(None if failed else config, provider, problems)


def _honoured(
    section: dict[str, Any], platform: str, parent: tuple[str, ...], problems: list[Problem]
) -> dict[str, Any]:
    """The section without what the platform cannot honour, each of which becomes a problem."""
    kept = {}
    for key, value in section.items():
        names = (*parent, key)
        platforms = ONLY_ON.get(".".join(generic(names)), PLATFORMS)
        if platform in platforms:
            nested = isinstance(value, dict) and len(names) < _DEEPEST_SETTING
            kept[key] = _honoured(value, platform, names, problems) if nested else value
        elif value is not None:
            message = f"{platform} cannot honour this; it is for {' and '.join(platforms)}."
            problems.append(error("unsupported", path_of(names), message, "Remove it."))
    return kept


def _foreign_keys(keys: Mapping[str, Any], platform: str) -> Iterator[Problem]:
    prefixes = [prefix for prefix in ("slipway", TRAITS[platform].provider) if prefix]
    for key in keys:
        if key.partition(":")[0] not in ("pulumi", *prefixes):
            fix = f"Remove it, or start it with {' or '.join(f'`{prefix}:`' for prefix in prefixes)}."
            yield error("unknown-key", path_of([key]), f"{platform} does not read this key.", fix)


def _merged_names(own: Mapping[str, Any]) -> Iterator[Problem]:
    """Cleaning a name up must not let one entry replace another."""
    maps: dict[tuple[str, ...], Any] = {(section,): own.get(section) for section in (*NAMED_SECTIONS, "tags")}
    for section in NAMED_SECTIONS:
        for name, entry in own[section].items() if isinstance(own.get(section), dict) else ():
            maps[section, name, "labels"] = entry.get("labels") if isinstance(entry, dict) else None
    for location, entries in maps.items():
        first: dict[str, str] = {}
        for key in entries if isinstance(entries, dict) else ():
            # Both clouds ignore the case of a tag's key. Kubernetes keeps that of a label's.
            other = first.setdefault(key.strip() if len(location) > 1 else key.strip().lower(), key)
            if other != key:
                message = f"{shown(other)} and {shown(key)} differ only in case or spaces."
                yield error("duplicate", path_of(location), message, "Rename or remove one of them.")


def _size(own: Mapping[str, Any]) -> Iterator[Problem]:
    as_text = {key: json.dumps(value, separators=(",", ":"), default=lambda _: 0) for key, value in own.items()}
    if (size := len(json.dumps(as_text))) > MAX_ENVIRONMENT_BYTES:
        message = f"the settings take {size // 1024} KiB, and on Linux Pulumi cannot pass over 128 KiB to a program."
        yield warning("limit", "config", message, "Move host keys to ssh.knownHosts, or split the stack.")
