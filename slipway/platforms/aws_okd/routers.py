"""Where the routers run."""

import json

from slipway.config.model import Config
from slipway.config.taints import parse_taint
from slipway.kubeadm.nodes import INGRESS_LABEL
from slipway.scripts import lines

REPLICAS = 2  # The ingress operator's choice. On the host's network, each needs a node of its own.


def placement_command(config: Config) -> str:
    """kubectl's arguments. With no pool marked, the operator's default holds: any node that takes workloads."""
    taints = sorted({taint for pool in config.ingress_pools.values() for taint in pool.taints})
    tolerations = [{"key": it["key"], "effect": it["effect"], "operator": "Exists"} for it in map(parse_taint, taints)]
    placement = {"nodeSelector": {"matchLabels": {INGRESS_LABEL: "true"}}, "tolerations": tolerations}
    patch = json.dumps({"spec": {"nodePlacement": placement if config.ingress_pools else None}})
    target = ("ingresscontrollers.operator.openshift.io/default", "--namespace=openshift-ingress-operator")
    return lines("patch", *target, "--type=merge", f"--patch={patch}")
