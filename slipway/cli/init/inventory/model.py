"""An inventory's hosts and groups, and which variables apply to a host."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from slipway.cli.init.inventory import patterns
from slipway.config.tree import MAX_ENTRIES
from slipway.errors import SlipwayError

ALL, UNGROUPED = "all", "ungrouped"
PRIORITY = "ansible_group_priority"
Values = dict[str, Any]  # Each is text, None, a list or a map.


@dataclass
class Group:
    hosts: set[str] = field(default_factory=set)
    children: set[str] = field(default_factory=set)
    values: Values = field(default_factory=dict)


@dataclass
class Inventory:
    source: str
    hosts: dict[str, Values] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=lambda: defaultdict(Group, {ALL: Group(), UNGROUPED: Group()}))
    group_vars: dict[str, Values] = field(default_factory=dict)  # From the folder of that name, as is the next.
    host_vars: dict[str, Values] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # Why, and what.

    def add_hosts(self, pattern: str, values: Mapping[str, Any], *, group: str, place: str) -> None:
        names, port = patterns.expand(pattern, place)
        for name in names:
            own = self.hosts.setdefault(name, {"ansible_port": port} if port else {})
            own.update(values)
            if port and own.get("ansible_port") != port:
                self.skipped.append(("Ports that Ansible ignores too", f"{name}:{port}"))
        self.groups[group].hosts.update(names)
        if len(self.hosts) > MAX_ENTRIES:
            cause = f"{place}: the inventory has passed the {MAX_ENTRIES:,} hosts that a stack can have."
            raise SlipwayError(cause, "Give an inventory of one cluster.")

    @cached_property
    def _depths(self) -> dict[str, int]:
        """Of each group, the longest way down from `all`. Parents come before their children."""
        parents: dict[str, set[str]] = {name: {ALL} - {name} for name in self.groups}
        for name, group in self.groups.items():
            for child in group.children:
                parents[child].add(name)
        depths: dict[str, int] = {}
        try:
            for name in TopologicalSorter(parents).static_order():
                depths[name] = max((depths[parent] + 1 for parent in parents[name]), default=0)
        except CycleError as cycle:
            cause = f"{self.source}: a group is its own child: {' > '.join(cycle.args[1])}."
            raise SlipwayError(cause, "Take one of these out of its parent's children.") from None
        return depths

    def below(self, names: Iterable[str]) -> set[str]:
        """These groups, their children, and so on."""
        found = self.groups.keys() & names
        for name in self._depths:
            if name in found:
                found |= self.groups[name].children
        return found

    def members(self, *names: str) -> list[str]:
        found = {host for name in self.below(names) for host in self.groups[name].hosts}
        return [host for host in self.hosts if host in found]

    def imply(self, group: str, sources: Iterable[str]) -> None:
        """As a playbook's `group_by` does."""
        if hosts := self.members(*sources):
            self.groups[group].hosts.update(hosts)
            self._depths.setdefault(group, 1)

    def variables(self) -> dict[str, Values]:
        """By host, in Ansible's order of precedence. A map replaces a map, and is not merged with it."""
        order = sorted(self.groups, key=lambda name: (self._depths[name], self._priority(name), name))
        members = {name: self.members(name) for name in order} | {ALL: list(self.hosts)}
        grouped = {host for name in order if name not in (ALL, UNGROUPED) for host in members[name]}
        members[UNGROUPED] = [host for host in self.hosts if host not in grouped]
        found: dict[str, Values] = {host: {} for host in self.hosts}
        for layer in ({name: group.values for name, group in self.groups.items()}, self.group_vars):
            for name in order:
                for host in members[name]:
                    found[host] |= layer.get(name, {})
        return {host: found[host] | own | self.host_vars.get(host, {}) for host, own in self.hosts.items()}

    def variable_names(self) -> set[str]:
        """Also those that apply to no host."""
        places = [*self.hosts.values(), *self.host_vars.values(), *self.group_vars.values()]
        return set().union(*places, *(group.values for group in self.groups.values())) - {PRIORITY}

    def _priority(self, group: str) -> int:
        try:
            return int(self.groups[group].values.get(PRIORITY, 1))
        except (TypeError, ValueError):
            cause = f"{self.source}: {PRIORITY} of {group} is not a whole number."
            raise SlipwayError(cause, "Write one, such as 10.") from None
