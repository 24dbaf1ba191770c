"""A unique DNS label for each host."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import count

from slipway.config.addresses import LONGEST_LABEL, is_ip_address

_RESERVED = ("admin", "bastion")  # For the hosts with those roles.


def labels_for(roles: Mapping[str, Collection[str]]) -> dict[str, str]:
    """The first label of its name, or the whole name where several hosts share that."""
    short = {host: _label(f"host-{host}" if is_ip_address(host) else host.partition(".")[0]) for host in roles}
    sharing = Counter(short.values())
    wanted = {host: label if sharing[label] == 1 else _label(host) for host, label in short.items()}
    found: dict[str, str] = {}
    taken = set(wanted.values())
    for host in sorted(roles, key=lambda it: it != wanted[it]):  # A host that needs no new name keeps its own.
        label = wanted[host]
        if label in found.values() or (label in _RESERVED and label not in roles[host]):
            label = next(it for number in count(2) if (it := f"{label[: LONGEST_LABEL - 5]}-{number}") not in taken)
        found[host] = label
        taken.add(label)
    return found


def _label(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", name.lower())[:LONGEST_LABEL].strip("-") or "host"
