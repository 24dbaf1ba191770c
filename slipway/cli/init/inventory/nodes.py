"""A node's labels and taints, and the roles that openshift-ansible says with labels."""

import json
import re
from functools import cache
from typing import Any

from slipway.cli.init import templates
from slipway.cli.init.draft import HOSTS, Draft
from slipway.cli.init.inventory.report import name_of
from slipway.cli.init.inventory.roles import INGRESS, PLANE, WORKER
from slipway.cli.init.inventory.variables import UNKNOWN, Variables, is_unknown

_ROLE = "node-role.kubernetes.io/"
_BUILT_IN = re.compile(r"node-config-(master|infra|compute|master-infra|all-in-one)(?:-crio)?")


def of_kubespray(variables: Variables, roles: list[str]) -> dict[str, Any]:
    labels = _labels(variables, variables.take("node_labels", dict) or {})
    taints = [
        taint
        for taint in variables.take("node_taints", list) or ()
        if _is_usable(variables, taint, {"taints": [taint]}, f"the taint {_key_of(taint)}")
    ]
    return {"roles": roles, "labels": labels, "taints": list(dict.fromkeys(taints))}


def of_openshift(variables: Variables, roles: list[str]) -> dict[str, Any]:
    group = _node_group(variables)
    labels = (variables.take("openshift_node_labels", dict) or {}) | group
    kinds = {kind for kind in ("master", "infra", "compute") if labels.pop(_ROLE + kind, None)}
    schedulable = variables.flag("openshift_schedulable")
    # Every master is in `nodes` too, without taking workloads for that.
    if PLANE in roles and (schedulable is False or not ("compute" in kinds if group else schedulable)):
        roles = [role for role in roles if role != WORKER]
    elif schedulable is False:
        variables.settle("openshift_schedulable", "Cordons (give the host a taint)")
    is_infra = "infra" in kinds or labels.get("region") == "infra"
    return {"roles": [*roles, *[INGRESS] * is_infra], "labels": _labels(variables, labels)}


def _node_group(variables: Variables) -> dict[str, str]:
    """Its labels."""
    if not (name := variables.take("openshift_node_group_name")):
        return {}
    for group in variables.take("openshift_node_groups", list) or ():
        if isinstance(group, dict) and group.get("name") == name and isinstance(group.get("labels"), list):
            if group.get("edits"):
                variables.report.leave("The `edits` of node groups (see a host's `kubelet`)", name)
            return dict(label.partition("=")[::2] for label in group["labels"] if isinstance(label, str))
    if built_in := _BUILT_IN.fullmatch(name):
        return {_ROLE + kind: "true" for kind in built_in[1].replace("all-in-one", "master-infra-compute").split("-")}
    variables.settle("openshift_node_group_name", "Node groups whose labels the inventory does not give")
    return {}


def _labels(variables: Variables, given: dict[str, Any]) -> dict[str, str]:
    labels = {key: variables.filled(value) or "" for key, value in given.items()}
    return {
        key: value
        for key, value in labels.items()
        if _is_usable(variables, value, {"labels": {key: value}}, f"the label {_key_of(key)}")
    }


def _key_of(mark: object) -> str:
    return name_of(mark) if isinstance(mark, str) and not is_unknown(name_of(mark)) else "without a plain key"


def _is_usable(variables: Variables, value: object, settings: dict[str, Any], what: str) -> bool:
    if is_unknown(value):
        variables.report.leave(UNKNOWN, what)
    elif isinstance(value, str) and _accepted(json.dumps(settings)):
        return True
    else:
        variables.report.leave("Labels and taints that are malformed or reserved", what)
    return False


@cache
def _accepted(settings: str) -> bool:
    """Asks the config's own checks, on a cluster in which nothing else can be wrong."""
    hosts = {
        "plane": {"address": "plane", "roles": [PLANE]},
        "free": {"address": "free", "roles": [WORKER]},
        "tried": {"address": "tried", "roles": [WORKER], **json.loads(settings)},
    }
    return not Draft(templates.find(templates.METAL), {HOSTS: hosts}).errors()
