"""A host's variables. Reading one marks it as carried over, so whatever nothing reads ends up in the report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from slipway.cli.init.inventory.model import Values
from slipway.cli.init.inventory.report import CARRIED, Report
from slipway.config.values import TRUE

VAULT = "$ANSIBLE_VAULT"
UNKNOWN = "Templates and vault values, which only Ansible can fill in"
_KINDS: dict[type, str] = {str: "text", dict: "a map", list: "a list"}
# Only these are filled in, since any other variable may hold a secret.
_REFERENCE = re.compile(r"\{\{\s*(inventory_hostname|ansible_host|ip|access_ip|kube_vip_address)\s*\}\}")


def is_unknown(value: object) -> bool:
    return isinstance(value, str) and any(mark in value for mark in ("{{", "{%", "{#", VAULT))


@dataclass(frozen=True)
class Variables:
    host: str
    values: Values
    report: Report
    others: Mapping[str, Values] = field(default_factory=dict)  # Hosts whose equal values share the outcome.

    def __post_init__(self) -> None:
        for name in () if self.others else self.values:
            self.report.settle(name, [self.host], None)

    def settle(self, name: str, outcome: str | None) -> None:
        if name in self.values:
            alike = [host for host, values in self.others.items() if values.get(name) == self.values[name]]
            self.report.settle(name, [self.host, *alike], outcome)

    def first_set(self, *names: str) -> str:
        return next((name for name in names if self.values.get(name)), names[-1])

    def filled(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        known = self.values | {"inventory_hostname": self.host}
        return _REFERENCE.sub(lambda it: text if isinstance(text := known.get(it[1]), str) else it[0], value).strip()

    def take(self, name: str, kind: type = str) -> Any:
        """None if it is unset, or if it cannot be used, which the report then says."""
        value = self.filled(self.values.get(name))
        if is_unknown(value):
            self.settle(name, UNKNOWN)
        elif value and not isinstance(value, kind):
            self.settle(name, f"Variables that should be {_KINDS[kind]}")
        else:
            self.settle(name, CARRIED)
            return value or None
        return None

    def flag(self, name: str) -> bool | None:
        return text.lower() in TRUE if (text := self.take(name)) else None
