"""What EKS knows of a cluster, for a bundle. Nodes take no SSH, so their consoles stand in for their logs."""

import json
from collections.abc import Iterable
from contextlib import suppress

from slipway.errors import SlipwayError
from slipway.machines import CloudMachine
from slipway.platforms.eks.names import ADDONS
from slipway.platforms.eks.reference import ClusterRef

_CONSOLES = 3  # Of each group that is not healthy: its nodes are alike.


def collect(cluster: ClusterRef, node_groups: Iterable[str]) -> dict[str, str]:
    described: dict[str, object] = {
        "cluster": {key: value for key, value in (cluster.itself() or {}).items() if key != "certificateAuthority"},
        "addons": [cluster.addon(name) for name in ADDONS],
    }
    consoles = {}
    for name in node_groups:
        if group := cluster.node_group(name):
            described[f"node-group-{name}"] = group
            with suppress(SlipwayError):
                described[f"launches-{name}"] = cluster.activities(group)
                for instance in cluster.instances(group)[:_CONSOLES] if group["status"] != "ACTIVE" else ():
                    machine = CloudMachine.of("aws", instance["InstanceId"], cluster.settings)
                    consoles[f"hosts/{machine.id}/serial-console.log"] = machine.console()
    return {f"eks/{name}.json": json.dumps(it, indent=2, default=str) for name, it in described.items()} | consoles
