"""YAML as maps, lists, None and text. Numbers and words such as `no` keep their spelling, and tags do nothing."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml

from slipway.cli.init.inventory.model import Inventory
from slipway.errors import SlipwayError

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")


def load(text: str, source: str, inventory: Inventory) -> Any:
    """PyYAML's own messages quote the file, which may hold passwords, so only their line is used."""
    try:
        return _Builder(yaml.parse(text, _PARSER), source, inventory).document()
    except yaml.YAMLError as problem:
        line = mark.line + 1 if (mark := getattr(problem, "problem_mark", None)) else 1
        near = "\n".join(text.splitlines()[max(line - 2, 0) : line])
        fix = "Check the indentation, colons and quotes on that line and the one before it."
        fix = "Replace the no-break spaces with plain ones." if "\N{NO-BREAK SPACE}" in near else fix
        fix = "Indent with spaces, not tabs." if re.search(r"^ *\t", near, re.MULTILINE) else fix
        raise SlipwayError(f"{source}, line {line}: this is not valid YAML.", fix) from None
    except RecursionError:
        raise SlipwayError(f"{source} nests too deeply to be read.", "Check that this is the right file.") from None


class _Builder:
    def __init__(self, events: Iterator[Any], source: str, inventory: Inventory) -> None:
        self._events, self._source, self._skipped = events, source, inventory.skipped
        self._anchors: dict[str, Any] = {}

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        first, *others = [it for _ in starts if (it := self._value(next(self._events))) is not None] or [None]
        if others:
            raise SlipwayError(f"{self._source} has several YAML documents.", "Join them, without the `---` between.")
        return first

    def _place(self, event: Any) -> str:
        return f"{self._source}, line {event.start_mark.line + 1}"

    def _members(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)

    def _value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                cause = f"{self._place(event)}: this alias has no anchor before it."
                raise SlipwayError(cause, "Define the anchor, or put a value that starts with * in quotes.")
            return self._anchors[event.anchor]
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.value in _NULLS and not event.style else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item) for item in self._members()]
        else:
            value = self._mapping()
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self) -> dict[str, Any]:
        own, merged, places = dict[str, Any](), dict[str, Any](), dict[str, str]()
        for event in self._members():
            key, value = self._value(event), self._value(next(self._events))
            if not isinstance(key, str):
                cause = f"{self._place(event)}: a name is missing here."
                raise SlipwayError(cause, "Put a value that starts with {{, or a name that starts with [, in quotes.")
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(it, dict) for it in sources):
                for source in sources:
                    merged = source | merged
                continue
            if key in own and own[key] is not None:
                self._skipped.append(("Entries that a later one of the same name replaces", f"({places[key]})"))
            own[key], places[key] = value, self._place(event)
        return merged | own
