"""Sorts a stack's hundreds of resources into the dozen stages that a person would name."""

from slipway.diagnostics.graph.order import GATE, components_of, is_gate
from slipway.runtime.state import Resource

_COMPONENTS = {
    "network": ("Vpc", "Vcn", "Network", "Firewall"),
    "identity": ("Identity", "Role", "Roles", "Access", "PodIdentity", "WorkloadIdentity"),
    "DNS": ("Dns",),
    "load balancers": ("Balancer",),
    "keys": ("HostKeys",),
    "machines": ("Host",),
    "hosts ready": ("ReadyHost", "ExistingHost"),
    "cluster": ("Cluster", "Files", "PrivateBucket", "Bootstrap"),
    "nodes": ("NodePool", "NodeGroups", "Nodes", "PoolSettings"),
    "access": ("ClusterAccess", "ServiceAccounts", "TunnelUsers"),
    "add-ons": ("Addons", "NamedAddons", "NodeAddons", "ClusterAddons"),
    "ingress": ("Ingress",),
    "backups": ("Backups",),
}
_STAGES = {component: stage for stage, components in _COMPONENTS.items() for component in components}
_ENDINGS = {"-nodes": "nodes", "-kubeconfig": "access", "-client-key": "keys"}


def stage_of(resource: Resource) -> str:
    holders = [token.rpartition(":")[2] for token in components_of(resource)]
    if "Chart" in holders and "Ingress" not in holders:
        return "add-ons"
    if holders[-1:] == ["Cluster"] and resource.name.endswith("-install"):
        return "installs"
    named = (stage for ending, stage in _ENDINGS.items() if resource.name.endswith(ending))
    held = (_STAGES[holder] for holder in reversed(holders) if holder in _STAGES)
    other = "other gates" if is_gate(resource) or resource.type == GATE else "other steps"
    return next(named, None) or next(held, other)
