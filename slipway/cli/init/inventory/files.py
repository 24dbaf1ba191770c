"""Reads an inventory's file, and the group_vars and host_vars beside it. Nothing is ever run."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from slipway.cli.init.inventory import ini_format, yaml_format, yaml_values
from slipway.cli.init.inventory.model import Inventory, Values
from slipway.cli.init.inventory.variables import VAULT
from slipway.config.tree import MAX_BYTES
from slipway.errors import SlipwayError

_ENDINGS = ("", ".yml", ".yaml", ".json")
# An inventory often has no ending, and Ansible does not go by it. No line of INI starts in one of these ways.
_YAML_START = re.compile(r"""---|%YAML|\{|- |["']?[\w.-]+["']? *:(\s|$)""")


def read(path: Path) -> Inventory:
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name too long.)
        raise SlipwayError(f"--inventory: {path} is a folder.", "Name the file in it that lists the hosts.")
    text, inventory = _text(path), Inventory(str(path))
    if text.startswith("#!"):
        raise SlipwayError(f"{path} is a program, and Slipway does not run inventories.", yaml_format.EXPORT)
    if text.startswith(VAULT):
        raise SlipwayError(f"{path} is encrypted with Ansible Vault.", "Give a copy from `ansible-vault view`.")
    first = next((line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#;"), "")
    (yaml_format if _YAML_START.match(first) else ini_format).read(text, inventory)
    return inventory


def read_variables(folder: Path, inventory: Inventory) -> None:
    try:
        inventory.group_vars = _by_name(folder / "group_vars", inventory.groups, inventory)
        inventory.host_vars = _by_name(folder / "host_vars", inventory.hosts, inventory)
    except OSError as problem:
        cause = f"Cannot list the variables in {problem.filename}: {problem.strerror}."
        raise SlipwayError(cause, "Check its permissions.") from None


def _by_name(folder: Path, names: Collection[str], inventory: Inventory) -> dict[str, Values]:
    entries = {it.name: it for it in _entries(folder)} if folder.is_dir() else {}
    found: dict[str, Values] = {}
    for name in names:
        if first := next((name + ending for ending in _ENDINGS if name + ending in entries), None):
            files = _files(entries.pop(first), inventory)
            found[name] = {key: value for file in files for key, value in _values(file, inventory).items()}
    inventory.skipped += [("Files that apply to no host", str(it)) for it in entries.values()]
    return found


def _entries(folder: Path) -> list[Path]:
    return sorted(it for it in folder.iterdir() if not it.name.startswith(".") and not it.name.endswith("~"))


def _files(path: Path, inventory: Inventory) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in _entries(path):
        if entry.suffix in _ENDINGS:
            yield from _files(entry, inventory)
        else:
            inventory.skipped.append(("Files that apply to no host", str(entry)))


def _values(file: Path, inventory: Inventory) -> Values:
    if (text := _text(file)).startswith(VAULT):
        inventory.skipped.append(("Encrypted files, which may override what was read", str(file)))
        return {}
    if not isinstance(values := yaml_values.load(text, str(file), inventory) or {}, dict):
        raise SlipwayError(f"{file} is not a map of variables.", "Write each as `NAME: VALUE`.")
    return values


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise SlipwayError(f"Cannot read the inventory's file {path}: {problem.strerror}.", "Check the path.") from None
    except UnicodeError:
        raise SlipwayError(f"{path} is not text in UTF-8.", "Save it in UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise SlipwayError(f"{path} is over 1 MiB, too large for an inventory.", "Give an inventory of one cluster.")
    return text
