"""Builds values from YAML's events as Pulumi does. The events are libyaml's, of which Pulumi's parser is a port."""

from collections.abc import Iterator
from typing import Any

import yaml

from slipway.config.scalars import Misread, resolve
from slipway.config.tree import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from slipway.errors import SlipwayError

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED = {f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float")}
_MERGE = "<<"


class Ambiguous(SlipwayError):
    """Something that Pulumi accepts, but drops or alters without a word."""


def load(content: bytes, source: str) -> object:
    try:
        return _Builder(yaml.parse(content, _PARSER), source).document()
    except yaml.MarkedYAMLError as problem:
        line = problem.problem_mark.line + 1 if problem.problem_mark else 1
        fix = _advice(b"\n".join(content.splitlines()[max(line - 2, 0) : line]))
        raise SlipwayError(f"{source}, line {line}: {problem.problem}.", fix) from None
    except (yaml.YAMLError, UnicodeError) as problem:
        cause = str(problem).partition("\n")[0]
        raise SlipwayError(f"{source} is not readable as text: {cause}.", "Save it in UTF-8.") from None


def _advice(lines: bytes) -> str:
    """Names a character that cannot be seen, if there is one."""
    if b"\t" in lines:
        return "Indent with spaces, not tabs."
    if "\N{NO-BREAK SPACE}".encode() in lines:
        return "Replace the no-break space on that line or the one before it with a plain one."
    return "Fix the YAML on that line or the one before it."


class _Builder:
    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events, self._source = events, source
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size = 0  # With aliases written out.
        self._count = 0

    def document(self) -> object:
        first, count = None, 0
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value, count = self._value(next(self._events), 0), count + 1
                if count == 1:
                    first = value
                elif value is not None:
                    cause = f"{self._place(event)}: Pulumi ignores everything after this `---`."
                    raise Ambiguous(cause, "Keep all settings in one document.")
        return first

    def _place(self, event: Any) -> str:
        return f"{self._source}, line {event.start_mark.line + 1}"

    def _value(self, event: Any, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise SlipwayError(f"{self._place(event)}: this nests over {MAX_DEPTH} levels deep.", "Flatten it.")
        self._count += 1
        if self._count > MAX_VALUES:
            cause = f"{self._place(event)}: the file has passed {MAX_VALUES:,} keys and values."
            raise SlipwayError(cause, "Check that this is the stack file.")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        self._anchors.pop(event.anchor, None)
        before, value = self._size, None
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = resolve(event.value) if (event.implicit[0] or event.tag in _TYPED) else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members(event)]
        else:
            value = self._mapping(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _members(self, start: Any) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if start.flow_style and isinstance(event, yaml.ScalarEvent) and not event.style and "?" in event.value:
                cause = f"{self._place(event)}: between brackets, Pulumi takes no `?` outside quotes."
                raise SlipwayError(cause, "Put the value in quotes.")
            yield event

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            fix = f"Define &{event.anchor} before this and outside it, or put the value in quotes."
            raise SlipwayError(f"{self._place(event)}: *{event.anchor} names no finished anchor.", fix)
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > MAX_BYTES:
            raise SlipwayError(f"{self._place(event)}: aliases expand the file to over 1 MiB.", "Nest fewer aliases.")
        return value

    def _mapping(self, start: Any, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        lines: dict[str, int] = {}
        merged: dict[str, object] = {}
        members = self._members(start)
        for event in members:
            key, value = self._key(event, depth), self._value(next(members), depth)
            if key in lines:
                cause = f"{self._place(event)}: {key[:80]!r} is given twice, first on line {lines[key]}."
                raise SlipwayError(cause, "Join the two into one.")
            lines[key] = event.start_mark.line + 1
            if key != _MERGE:
                own[key] = value
                continue
            for source in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise SlipwayError(f"{self._place(event)}: only maps can be merged.", "Write `<<: *anchor`.")
                merged |= source
        return merged | own

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if isinstance(key, Misread):
            cause = f"{self._place(event)}: Pulumi renames the key {key.written} to {key.number}."
            raise Ambiguous(cause, "Put the key in quotes.")
        if key is None or isinstance(key, dict | list):
            fix = "Write a name before the colon. A template's {{ }} must be filled in first."
            raise Ambiguous(f"{self._place(event)}: this key is not a name.", fix)
        return str(key).lower() if isinstance(key, bool) else str(key)
