"""An inventory in Ansible's YAML format."""

from typing import Any

from slipway.cli.init.inventory import yaml_values
from slipway.cli.init.inventory.model import Inventory
from slipway.cli.init.inventory.report import name_of
from slipway.errors import SlipwayError

EXPORT = "Save its hosts with `ansible-inventory -i FILE --list --yaml > hosts.yml`, and give that file."
_SECTIONS = ("hosts", "children", "vars")


def read(text: str, inventory: Inventory) -> None:
    document = yaml_values.load(text, inventory.source, inventory) or {}
    if not isinstance(document, dict):
        raise SlipwayError(f"{inventory.source} is not a map of groups.", "Give the inventory, not a playbook.")
    if isinstance(document.get("plugin"), str) or "_meta" in document:
        raise SlipwayError(f"{inventory.source} is a dynamic inventory's settings or output.", EXPORT)
    seen: set[tuple[str, int]] = set()
    for name, body in document.items():
        _group(name, body, inventory, seen)


def _group(name: str, body: Any, inventory: Inventory, seen: set[tuple[str, int]]) -> None:
    if (name, id(body)) in seen:  # Aliases of aliases would multiply the work.
        return
    seen.add((name, id(body)))
    group, place = inventory.groups[name], f"{inventory.source}, group {name_of(name)}"
    for section, content in _map(body, place).items():
        if section not in _SECTIONS:
            cause = f"{place}: {name_of(section)} is not one of a group's keys."
            raise SlipwayError(cause, "Put it under `hosts`, `children` or `vars`.")
        entries = {content: None} if isinstance(content, str) else _map(content, f"{place}, {section}")
        for key, value in entries.items():
            if section == "vars":
                group.values[key] = value
            elif section == "hosts":
                here = f"{place}, host {name_of(key)}"
                inventory.add_hosts(key, _map(value, here), group=name, place=here)
            else:
                group.children.add(key)
                _group(key, value, inventory, seen)


def _map(value: Any, place: str) -> dict[str, Any]:
    if not value or isinstance(value, dict):
        return value or {}
    cause = f"{place}: expected a map, found {'a list' if isinstance(value, list) else 'text'}."
    raise SlipwayError(cause, "Write each entry as `NAME:` or `NAME: VALUE`, indented and with no dash.")
