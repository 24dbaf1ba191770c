"""A shipped stack with the user's answers in it."""

import json
import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from slipway.config.problems import Problem
from slipway.config.scalars import resolve
from slipway.config.stack_file import read_stack_file
from slipway.platforms import registry
from slipway.platforms.parse import parse

Key = tuple[str, ...]  # As in ("slipway:dns", "baseDomain").
Value = str | int | list[str] | Mapping[str, "Value"] | None  # None takes the shipped setting out.
ALLOWED_CIDRS = ("slipway:access", "allowedCidrs")
HOSTS = ("slipway:hosts",)
VIRTUAL_IP, LOAD_BALANCER_ADDRESS = ("slipway:loadBalancer", "virtualIp"), ("slipway:loadBalancer", "address")
_WIDTH = 120


@dataclass(frozen=True)
class Draft:
    template: Path
    answers: Mapping[Key, Value] = field(default_factory=dict)
    called: str | None = None

    @property
    def stack(self) -> str:
        return self.called or self.template.stem.removeprefix("Pulumi.")

    @property
    def provider(self) -> str | None:
        cloud = registry.by_name()[self.keys["slipway:platform"]].cloud
        return cloud.name if cloud else None

    @cached_property
    def keys(self) -> dict[str, Any]:
        keys = deepcopy(read_stack_file(self.template))
        for (*parents, last), value in self.answers.items():
            section = keys
            for parent in parents:
                section = section.setdefault(parent, {})
            section[last] = value
            if value is None:
                del section[last]
        return {key: value for key, value in keys.items() if value != {}}

    def get(self, key: Key) -> Any:
        found: Any = self.keys
        for part in key:
            found = (found or {}).get(part)
        return found

    def given(self, answers: Mapping[Key, Value]) -> "Draft":
        return replace(self, answers={**self.answers, **answers})

    def problems(self) -> list[Problem]:
        return parse(self.keys).problems

    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems() if problem.severity == "error"]

    def text(self) -> str:
        """Edited in place, so that the comments and the layout stay."""
        # In a checkout, `pulumi stack init` may have added an encryption salt, which no other stack must share.
        text = re.sub(r"^(?!config:)\w+:.*\n", "", self.template.read_text(), flags=re.MULTILINE)
        # Removals come last, so that a section that is not left empty keeps its place.
        for key, value in sorted(self.answers.items(), key=lambda answer: answer[1] is None):
            text = _without(text, key) if value is None else _with(text, key, value)
        return text


def _with(text: str, key: Key, value: Value) -> str:
    node: Any = yaml.compose(text, yaml.SafeLoader)
    rest = ["config", *key]
    while rest and (inner := next((it for name, it in node.value if name.value == rest[0]), None)):
        node, rest = inner, rest[1:]
    if not rest and isinstance(value, Mapping):
        start, indent = node.start_mark.index, " " * node.start_mark.column
        lines = [line for name, it in value.items() for line in _entry(name, it, indent)]
        return text[:start] + "\n".join(lines).lstrip() + text[_end(text, node) :]
    if not rest:
        end = node.end_mark.index
        if key == ALLOWED_CIDRS:  # The line's comment explained the shipped value.
            end = text.index("\n", end)
        return text[: node.start_mark.index] + _written(value) + text[end:]
    column, end = node.start_mark.column, _end(text, node)
    names = (f"\n{' ' * (column + 2 * depth)}{name}:" for depth, name in enumerate(rest))
    return f"{text[:end]}{''.join(names)} {_written(value)}{text[end:]}"


def _without(text: str, key: Key) -> str:
    """Takes out the setting's line, and its section if nothing else is in that."""
    node: Any = yaml.compose(text, yaml.SafeLoader)
    for part in ("config", *key):
        section = node
        name, node = next(entry for entry in section.value if entry[0].value == part)
    if len(section.value) == 1:
        return _without(text, key[:-1])
    return text[: text.rindex("\n", 0, name.start_mark.index)] + text[text.index("\n", _end(text, node)) :]


def _end(text: str, node: Any) -> int:
    """For YAML's parser, a block ends only where the next one starts."""
    return len(text[: node.end_mark.index].rstrip())


def _entry(name: str, value: Value, indent: str) -> list[str]:
    """On one line if it fits."""
    start = f"{indent}{_written(name)}:"
    if len(line := f"{start} {_written(value)}") <= _WIDTH or not isinstance(value, Mapping | list):
        return [line]
    if isinstance(value, list):
        return [start, *(f"{indent}  - {_written(it)}" for it in value)]
    return [start, *(line for key, it in value.items() for line in _entry(key, it, f"{indent}  "))]


def _written(value: Value) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_written(key)}: {_written(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) and _stays_text(value) else json.dumps(value, ensure_ascii=False)


def _stays_text(value: str) -> bool:
    """Without quotes, both for Pulumi and for tools that read `no` as false and 2024-01-31 as a date."""
    is_plain = re.fullmatch(r"(?![0-9_-]+$)[A-Za-z0-9][A-Za-z0-9./_-]*", value)
    return bool(is_plain) and type(resolve(value)) is str
