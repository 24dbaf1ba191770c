"""An inventory in Ansible's INI format. No message quotes a line, since any may hold a password."""

import ast
import re
import shlex
import warnings
from typing import Any

from slipway.cli.init.inventory.model import ALL, UNGROUPED, Group, Inventory
from slipway.config.values import retyping
from slipway.errors import SlipwayError

_SECTION = re.compile(r"\[([^:\]\s]+)(?::(hosts|vars|children))?\]\s*(?:#.*)?")
_CHILD = re.compile(r"([\w.-]+)\s*(?:#.*)?")
_ASSIGNMENT = re.compile(r"([\w.-]+)\s*=\s*(.*)")


def read(text: str, inventory: Inventory) -> None:
    group, kind = UNGROUPED, "hosts"
    declared, mentioned = {ALL, UNGROUPED}, dict[str, str]()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        place = f"{inventory.source}, line {number}"
        if not line or line.startswith(("#", ";")):
            continue
        if section := _SECTION.fullmatch(line):
            group, kind = section[1], section[2] or "hosts"
            inventory.groups.setdefault(group, Group())
            mentioned.setdefault(group, place)
            declared.update([] if kind == "vars" else [group])
        elif re.fullmatch(r"\[[^]]*(\]\s*([#;].*)?)?", line):
            fix = "Write [GROUP], [GROUP:vars] or [GROUP:children], with no spaces. A comment after it starts with #."
            raise SlipwayError(f"{place}: this is not a section's heading.", fix)
        elif kind == "hosts":
            pattern, *words = _words(line, place)
            inventory.add_hosts(pattern, dict(_variable(it, place) for it in words), group=group, place=place)
        elif kind == "vars":
            inventory.groups[group].values.update([_variable(line, place)])
        elif child := _CHILD.fullmatch(line):
            inventory.groups[group].children.add(child[1])
            mentioned.setdefault(child[1], place)
        else:
            raise SlipwayError(f"{place}: this is not a group's name.", f"Put hosts under [{group}].")
    for name, place in mentioned.items():
        if name not in declared:
            raise SlipwayError(f"{place}: no section declares the group {name}.", f"Correct the name, or add [{name}].")


def _words(line: str, place: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        fix = "Close the quote, and keep each host on one line."
        raise SlipwayError(f"{place}: this line ends inside quotes or in a backslash.", fix) from None


def _variable(text: str, place: str) -> tuple[str, Any]:
    if not (found := _ASSIGNMENT.fullmatch(text)):
        fix = "Write NAME=VALUE. On a host's line, put a value with spaces in quotes, and start a comment with #."
        raise SlipwayError(f"{place}: this does not set a variable.", retyping(text) or fix)
    return found[1], _value(found[2])


def _value(text: str) -> Any:
    """Ansible takes it for a Python literal where it is one. Here a number keeps its spelling."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes, and quotes them.
            value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return _as_text(value) if isinstance(value, str | dict | list | tuple | None) else text.partition("#")[0].strip()


def _as_text(value: object) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_text(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_text, value))
    return None if value is None else str(value)
