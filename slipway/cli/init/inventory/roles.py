"""Which roles the groups of kubespray and openshift-ansible give."""

from slipway.cli.init.inventory.model import ALL, UNGROUPED, Inventory
from slipway.cli.init.inventory.report import Report
from slipway.errors import SlipwayError

PLANE, WORKER, ETCD, INGRESS, LOAD_BALANCER = "control-plane", "worker", "etcd", "ingress", "load-balancer"
Groups = dict[str, tuple[str, ...]]  # By role.
KUBESPRAY: Groups = {
    "bastion": ("bastion",),
    PLANE: ("kube_control_plane", "kube-master", "kube_master"),
    ETCD: ("etcd",),
    WORKER: ("kube_node", "kube-node"),
}
OPENSHIFT: Groups = {
    LOAD_BALANCER: ("lb",),
    PLANE: ("masters", "new_masters"),
    ETCD: ("etcd", "new_etcd"),
    WORKER: ("nodes", "new_nodes", "workers", "new_workers"),
}
_ONLY_FOR_VARIABLES = {ALL, UNGROUPED, "k8s_cluster", "k8s-cluster", "OSEv3"}
_QUORUMS = (1, 3, 5)


def groups_of(inventory: Inventory) -> Groups:
    """One tool's, since `nodes` or `lb` in a kubespray inventory are the user's own and may mean anything."""
    for groups in (KUBESPRAY, OPENSHIFT):
        if inventory.members(*groups[PLANE]):
            return groups
    fix = "Put the control planes in kube_control_plane (kubespray) or masters (openshift-ansible)."
    raise SlipwayError(f"{inventory.source} has no host in a group of control planes.", fix)


def imply_kubesprays_groups(inventory: Inventory) -> None:
    """Its playbooks add these, so their group_vars apply although the inventory does not name them."""
    for role in (PLANE, WORKER):
        inventory.imply(KUBESPRAY[role][0], KUBESPRAY[role])
    inventory.imply("k8s_cluster", [*KUBESPRAY[PLANE], *KUBESPRAY[WORKER], "calico_rr", "calico-rr"])


def assign(inventory: Inventory, groups: Groups, report: Report) -> dict[str, list[str]]:
    """The roles of each host that has any, with the hosts in the order of their first roles."""
    holders = {role: inventory.members(*names) for role, names in groups.items()}
    if spare := holders.get("bastion", [])[1:]:
        report.leave("Bastions after the first", *spare)
        del holders["bastion"][1:]
    _place_etcd(holders, report)
    if (count := len(holders[PLANE])) not in _QUORUMS:
        fix = f"Put one, three or five hosts in {groups[PLANE][0]}, in a copy beside this file if it is in use."
        raise SlipwayError(f"{inventory.source} has {count} control planes, which Slipway does not build.", fix)
    roles: dict[str, list[str]] = {}
    for role, hosts in holders.items():
        for host in hosts:
            roles.setdefault(host, []).append(role)
    meaningful = inventory.below(name for names in groups.values() for name in names) | _ONLY_FOR_VARIABLES
    report.leave("Hosts that get no role", *(host for host in inventory.hosts if host not in roles))
    report.leave("Groups that give no role", *(name for name in inventory.groups if name not in meaningful))
    return roles


def _place_etcd(holders: dict[str, list[str]], report: Report) -> None:
    """Slipway runs it on all the control planes, or on hosts that are no nodes."""
    members, planes = holders[ETCD], holders[PLANE]
    if set(members).isdisjoint([*planes, *holders[WORKER]]):
        return
    holders[ETCD], others = [], [host for host in members if host not in planes]
    # Kubespray's usual layout has two control planes among three members of etcd.
    if len(planes) not in _QUORUMS and len(members) in _QUORUMS and set(planes) < set(members):
        holders[PLANE] = members
        report.notes.append(
            f"Slipway does not build {len(planes)} control planes, so the rest of etcd got that role too: "
            f"{', '.join(others)}."
        )
    elif set(members) != set(planes):
        report.leave("Members of etcd that are not control planes", *others)
        report.notes.append("etcd runs on all the control planes and only there, unlike in the inventory.")
