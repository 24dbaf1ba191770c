"""Whether a node's pods would still fit beside a reservation. A kubelet that starts rejects those that do not."""

import re
from decimal import Decimal

from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import kubectl

_UNITS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}


def require(admin: SshHost, node: str, *, millicores: int, mebibytes: int) -> None:
    # kubectl adds the requests up as the kubelet does, with init containers, sidecars and overhead.
    described = kubectl(admin, "describe", "node", "--show-events=false", node)
    for resource, needed, unit in (("cpu", millicores, "m"), ("memory", mebibytes, "Mi")):
        allocatable, requested = (_amount(described, it, resource) for it in ("Allocatable", "Allocated resources"))
        if needed and (free := int((allocatable - requested) / _UNITS[unit])) < needed:
            raise SlipwayError(
                f"The node {node} is to reserve {needed}{unit} of {resource} for its kubelet and system, and its "
                f"pods' requests leave only {free}{unit}. Some of them would be stopped, so it was left as it is.",
                f"Lower those requests, or move pods off it: `slipway kubectl -s STACK -- drain {node} "
                "--ignore-daemonsets`. Then run `pulumi up -s STACK`, and uncordon the node.",
            )


def _amount(described: str, section: str, resource: str) -> Decimal:
    found = re.search(rf"(?ms)^{section}:$.*?^ +{resource}:? +([0-9.]+(?:e[0-9]+)?)([A-Za-z]*)", described)
    if not found:
        raise SlipwayError(f"kubectl describes a node without its {resource}.", "Report this as a bug in Slipway.")
    return Decimal(found[1]) * _UNITS[found[2]]
