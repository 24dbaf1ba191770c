"""Puts an inventory's hosts and settings in the place of the shipped stack's examples."""

from pathlib import Path
from typing import Any

from slipway.cli.init.draft import HOSTS, LOAD_BALANCER_ADDRESS, Draft, Key
from slipway.cli.init.inventory import connection, endpoint, files, names, nodes, roles
from slipway.cli.init.inventory.report import Report
from slipway.cli.init.inventory.variables import Variables
from slipway.cli.init.questions import Flags

_KUBERNETES = {
    "version": ("kube_version",),
    "cni": ("kube_network_plugin",),
    "podCidr": ("kube_pods_subnet", "osm_cluster_network_cidr"),
    "serviceCidr": ("kube_service_addresses", "openshift_portal_net"),
}
_BY_FLAG = "Variables that a flag replaces"


def carry_over(path: Path, draft: Draft, flags: Flags) -> tuple[Draft, str]:
    """Also gives the report for the user."""
    inventory, report = files.read(path), Report()
    groups = roles.groups_of(inventory)
    assigned = roles.assign(inventory, groups, report)
    if is_kubespray := groups is roles.KUBESPRAY:
        roles.imply_kubesprays_groups(inventory)
    files.read_variables(path.parent, inventory)
    for reason, what in inventory.skipped:
        report.leave(reason, what)

    values = inventory.variables()
    variables = {host: Variables(host, values[host], report) for host in assigned}
    hosts = {host: _host(variables[host], assigned[host], is_kubespray=is_kubespray) for host in assigned}
    draft = draft.given(_login(hosts, list(variables.values()), flags, report))
    labels = names.labels_for(assigned)
    draft = draft.given({HOSTS: {labels[host]: settings for host, settings in hosts.items()}})
    if renamed := [f"{host} is {it}" for host, it in labels.items() if it != host.partition(".")[0].lower()]:
        report.notes.append(f"A host's name is a unique DNS label, so {', '.join(renamed)}.")

    first = next(host for host in assigned if roles.PLANE in assigned[host])
    cluster = Variables(first, values[first], report, others={host: values[host] for host in assigned})
    draft = _with_accepted(draft, _settings(cluster, hosts, flags, is_kubespray=is_kubespray), cluster)
    if address := draft.get(LOAD_BALANCER_ADDRESS):
        report.notes.append(f"Your load balancer {address} must forward 6443, 80 and 443: docs/existing-machines.md.")
    report.notes.append("No host has the role dns. Give it to one, or add the records api and *.apps to your own DNS.")
    tool = "kubespray" if is_kubespray else "openshift-ansible"
    heading = f"Took {len(hosts)} of {len(inventory.hosts)} hosts from {path}, by the groups of {tool}."
    return draft, f"{heading}\n{report.text(inventory.variable_names())}"


def _host(variables: Variables, given: list[str], *, is_kubespray: bool) -> dict[str, Any]:
    login = connection.of_host(variables)
    settings = {"address": login["address"], "roles": given} | login
    if roles.PLANE in given or roles.WORKER in given:
        settings |= (nodes.of_kubespray if is_kubespray else nodes.of_openshift)(variables, given)
    return {name: value for name, value in settings.items() if value}


def _login(hosts: dict[str, Any], variables: list[Variables], flags: Flags, report: Report) -> dict[Key, Any]:
    if flags.ssh_user is not None:
        for host in variables:
            if hosts[host.host].pop("user", flags.ssh_user) != flags.ssh_user:
                host.settle(host.first_set(*connection.USER), _BY_FLAG)
    elif any("user" not in host for host in hosts.values()):
        report.notes.append("Where the inventory names no login, it is ssh.user, your SSH config's, or else root.")
    return connection.share(hosts, variables)


def _settings(cluster: Variables, hosts: dict[str, Any], flags: Flags, *, is_kubespray: bool) -> endpoint.Sources:
    own = {
        address.lower()
        for name, host in hosts.items()
        if roles.PLANE in host["roles"] or roles.WORKER in host["roles"]
        for address in (name, host["address"], host.get("nodeAddress", name))
    }
    found = endpoint.of_kubespray(cluster, own) if is_kubespray else endpoint.of_openshift(cluster, own, hosts)
    if flags.virtual_ip is not None:
        for variable, _ in found.values():
            cluster.settle(variable, _BY_FLAG)
        found = {}
    for setting, spellings in _KUBERNETES.items():
        if value := cluster.take(variable := cluster.first_set(*spellings)):
            found["slipway:kubernetes", setting] = variable, value.removeprefix("v") if setting == "version" else value
    return found


def _with_accepted(draft: Draft, sources: endpoint.Sources, cluster: Variables) -> Draft:
    """Leaves out each setting that brings an error of its own. They are tried together, as two ranges must be."""
    kept = {key: value for key, (_, value) in sources.items()}
    for key, (variable, _) in sources.items():
        without = {other: value for other, value in kept.items() if other != key}
        anyway = {(it.check, it.path) for it in draft.given(without).errors()}
        if new := [it for it in draft.given(kept).errors() if (it.check, it.path) not in anyway]:
            cluster.settle(variable, f"Refused as {new[0].path} ({new[0].message.removesuffix('.')})")
            kept = without
    return draft.given(kept)
