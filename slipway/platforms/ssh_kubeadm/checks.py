"""Offline checks of a stack on existing machines."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error, warning
from slipway.config.ranges import cluster_ranges, free_range, is_placeholder

_AT_MOST_ONE = ("bastion", "admin", "boot")
_CLASHES = {
    ("etcd", "control-plane"): "a control plane runs etcd itself unless other hosts do",
    ("etcd", "worker"): "a separate etcd host is not a node",
}


def _ip(address: str) -> IPv4Address | None:
    try:
        return IPv4Address(address)
    except ValueError:
        return None


def _roles(config: Config) -> Iterator[Problem]:
    for role in _AT_MOST_ONE:
        if len(holders := config.hosts_with(role)) > 1:
            yield error("roles", "hosts", f"{' and '.join(holders)} have the role {role}.", "Give it to one host.")
    for name, host in config.hosts.items():
        path = f"hosts.{name}"
        if name in ("admin", "bastion") and name not in host.roles:
            fix = f"Rename this host, or give it the role {name}."
            yield error("reserved", f"{path}.roles", f"`slipway ssh {name}` means the host with that role.", fix)
        if not host.roles:
            yield error("roles", f"{path}.roles", "this host has no role.", "Give it one, or remove the host.")
        for (role, other), reason in _CLASHES.items():
            if role in host.roles and other in host.roles:
                yield error(
                    "roles", f"{path}.roles", f"{role} and {other} clash: {reason}.", f"Remove {role} or {other}."
                )
        if not host.is_node and ("ingress" in host.roles or host.labels or host.taints):
            fix = "Add the role worker, or remove them."
            yield error("roles", f"{path}.roles", "ingress, labels and taints are for nodes.", fix)


def _duplicates(config: Config) -> Iterator[Problem]:
    first_with: dict[str, str] = {}
    for name, host in config.hosts.items():
        if (other := first_with.setdefault(host.address, name)) != name:
            fix = "List the machine once, with all its roles."
            yield error("duplicate", f"hosts.{name}.address", f"{other} has the same address.", fix)
        elif host.node_address and (other := first_with.setdefault(host.node_address, name)) != name:
            yield error(
                "duplicate", f"hosts.{name}.nodeAddress", f"{other} has this address too.", "Give each its own."
            )
        elif host.host_key and (other := first_with.setdefault(host.host_key, name)) != name:
            message = f"{other} has the same host key, so either could pose as the other."
            fix = "Paste this host's own key. On a cloned machine, make new host keys."
            yield warning("duplicate", f"hosts.{name}.hostKey", message, fix)


def _known_addresses(config: Config) -> dict[str, IPv4Address]:
    """By their setting. A name is left to preflight."""
    given = {f"hosts.{name}.address": host.address for name, host in config.hosts.items()}
    given |= {f"hosts.{name}.nodeAddress": host.node_address or "" for name, host in config.hosts.items()}
    given["loadBalancer.address"] = config.load_balancer.address or ""
    given["loadBalancer.virtualIp"] = config.load_balancer.virtual_ip or ""
    return {path: address for path, text in given.items() if (address := _ip(text))}


def _addresses(config: Config) -> Iterator[Problem]:
    addresses = _known_addresses(config)
    for path, address in addresses.items():
        if address.is_unspecified or address.is_multicast or address.is_reserved:
            yield error("value", path, f"no machine can have the address {address}.", "Write the machine's own.")
    if examples := [path for path, address in addresses.items() if is_placeholder(address)]:
        others = f", as are {len(examples) - 1} more" if examples[1:] else ""
        message = f"{addresses[examples[0]]} is a placeholder address for documentation{others}."
        yield warning("placeholder", examples[0], message, "Write your own machines' addresses.")


def _overlap(setting: str) -> Checks:
    def check(config: Config) -> Iterator[Problem]:
        ranges, addresses = cluster_ranges(config), _known_addresses(config)
        around = {path: IPv4Network((address, 24), strict=False) for path, address in addresses.items()}
        inside = [path for path, address in addresses.items() if setting in ranges and address in ranges[setting]]
        free = inside and free_range({*ranges.values(), *around.values()})
        for path in inside:
            message = f"{addresses[path]}, in {around[path]}, lies in {setting}, {ranges[setting]}."
            yield error("overlap", path, message, f"Move {setting} away from your hosts, such as to {free}.")

    return {check: {setting}}


def _load_balancer(config: Config) -> Iterator[Problem]:
    settings, holders = config.load_balancer, list(config.hosts_with("load-balancer"))
    planes, floating = (
        config.hosts_with("control-plane"),
        "Set loadBalancer.virtualIp to a free address in their subnet",
    )
    if settings.address and holders:
        yield error("roles", "loadBalancer.address", f"{holders[0]} is the load balancer.", "Keep one of the two.")
    elif settings.name and (servers := list(config.hosts_with("dns"))):
        message = f"{servers[0]} can answer only with addresses, and would not follow {settings.name}."
        fix = "Take the role dns off, and add CNAMEs for that name to your own DNS. Or give its address."
        yield error("roles", "loadBalancer.address", message, fix)
    elif settings.address or settings.virtual_ip:
        pass
    elif len(holders) > 1:
        message = f"{' and '.join(holders)} have the role load-balancer, and no address to share."
        yield error("roles", "hosts", message, f"{floating}, or give the role to one host.")
    elif len(planes) > 1 and not holders:
        fix = (
            f"{floating}, give a host the role load-balancer, or set loadBalancer.address to your own load balancer's."
        )
        yield error("roles", "hosts", "nothing would balance the control planes' API and ingress.", fix)
    elif len(planes) > 1 and holders[0] in planes:
        message = "its own API server has port 6443, so it cannot balance the control planes at its own address."
        yield error("roles", f"hosts.{holders[0]}.roles", message, f"{floating}, or give the role to another host.")


def _virtual_ip(config: Config) -> Iterator[Problem]:
    path, address = "loadBalancer.virtualIp", config.load_balancer.virtual_ip
    if address and config.load_balancer.address:
        yield error("roles", path, "with a load balancer of your own, no host would hold it.", "Keep one of the two.")
    for name, host in config.hosts.items():
        if address and address in (host.address, host.node_address):
            yield error("duplicate", path, f"this is the address of {name}.", "Choose one that no machine has.")


CHECKS: Checks = {
    _roles: set(),
    _duplicates: set(),
    _addresses: set(),
    **_overlap("kubernetes.podCidr"),
    **_overlap("kubernetes.serviceCidr"),
    _load_balancer: {"hosts.<name>.roles", "loadBalancer"},
    _virtual_ip: set(),
}
