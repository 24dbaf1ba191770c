"""Pulumi's graph, seen through a few of its resources."""

from collections.abc import Collection, Sequence

from slipway.runtime.state import Resource

GATE = "slipway:index:Gate"


def components_of(resource: Resource) -> list[str]:
    """The types of the components that hold it, the outermost first."""
    return resource.urn.split("::")[2].split("$")[:-1]


def is_gate(resource: Resource) -> bool:
    return components_of(resource)[-1:] == [GATE]


def short_name(resource_name: str, cluster: str) -> str:
    return resource_name.removeprefix(f"{cluster}-")


def nearest(resources: Sequence[Resource], kept: Collection[str]) -> dict[str, set[str]]:
    """For each resource, the kept ones that it waits for, directly or through others that are not kept."""
    found: dict[str, set[str]] = {}
    for resource in resources:  # Pulumi lists each after what it waits for.
        through = ({urn} if urn in kept else found.get(urn, set()) for urn in resource.waits_for)
        found[resource.urn] = set().union(*through)
    return found
