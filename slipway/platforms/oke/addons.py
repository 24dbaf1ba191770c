"""The short names on OKE: the add-ons' arguments, and the autoscaler's permissions."""

import json
from collections.abc import Iterator, Mapping

from slipway.config.cloud_permissions import OciPermission
from slipway.config.model import Config
from slipway.config.short_names import AUTOSCALER, SYSTEM
from slipway.features.addons import catalog
from slipway.platforms.oke.workload_identity import Grant

# What Oracle's manual lists for the add-on. To resize a node pool, OKE wants all of them of the caller.
_PERMISSIONS = {
    "cluster-node-pools": "manage",
    "instance-family": "manage",
    "subnets": "use",
    "virtual-network-family": "read",
    "vnics": "use",
    "compartments": "inspect",
}


def arguments(config: Config, name: str, pool_ids: Mapping[str, str]) -> dict[str, str]:
    """Never empty, since the provider takes an empty list for "as they are"."""
    own = {"numOfReplicas": "1"}
    if name == AUTOSCALER:
        scaled = {pool: it.autoscale for pool, it in sorted(config.pools.items()) if it.autoscale}
        nodes = ", ".join(f"{size.min}:{size.max}:{pool_ids[pool]}" for pool, size in scaled.items())
        own |= {"authType": "workload", "nodes": nodes}
    given = catalog.managed(config)[name][0].values
    return own | {key: it if isinstance(it, str) else json.dumps(it) for key, it in sorted(given.items())}


def grants(config: Config, compartment_id: str) -> Iterator[Grant]:
    if AUTOSCALER in catalog.managed(config):
        permissions = [
            OciPermission.model_validate({"verb": verb, "resourceType": kind}) for kind, verb in _PERMISSIONS.items()
        ]
        yield Grant(config.name, SYSTEM, AUTOSCALER, compartment_id, permissions)
