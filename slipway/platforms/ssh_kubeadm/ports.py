"""The ports that each role listens on, and who must reach them. A port is written as tcp/6443."""

from collections.abc import Iterator
from dataclasses import dataclass

from slipway import ports
from slipway.config.model import Config
from slipway.platforms.ssh_kubeadm import load_balancer

API, DNS = f"tcp/{ports.API}", ("tcp/53", "udp/53")
BOOT = ("udp/67", "udp/69", "udp/4011", f"tcp/{ports.BOOT_SERVER}")
NODE_PORTS = (f"tcp/{ports.INGRESS_HTTP}", f"tcp/{ports.INGRESS_HTTPS}")
_KUBELET, _ETCD_CLIENTS, _ETCD_PEERS = "tcp/10250", "tcp/2379", "tcp/2380"
_POD_NETWORK = {"flannel": ("udp/8472",), "calico": ("udp/4789", "tcp/5473")}
# Health and metrics, which only the host itself asks for.
_LOCAL = {
    "control-plane": ("tcp/10248", "tcp/10256", "tcp/10257", "tcp/10259"),
    "worker": ("tcp/10248", "tcp/10256"),
    "etcd": ("tcp/10248", _KUBELET),
}
_POD_NETWORK_HEALTH = {"flannel": ("tcp/8081",), "calico": ("tcp/9098", "tcp/9099")}
_ETCD_HEALTH = "tcp/2381"


@dataclass(frozen=True)
class Flow:
    source: str
    target: str
    port: str


def flows(config: Config) -> list[Flow]:
    """One source stands for each kind of caller, so that the number of flows grows only with the number of hosts."""
    return list(
        dict.fromkeys(
            Flow(next((source for source in sources if source != target), target), target, port)
            for targets, wanted, callers in _services(config)
            for target in targets
            for port in wanted
            for sources in callers
            if sources
        )
    )


def served(config: Config, name: str) -> list[str]:
    """What the host's own programs will offer to others."""
    found = {port for targets, wanted, _ in _services(config) if name in targets for port in wanted}
    return sorted(found.difference(NODE_PORTS))


def taken(roles: list[str], offered: list[str], cni: str) -> dict[str, str]:
    """Every port that the host's programs will listen on, each with the pod network's name if it is that one's."""
    own = [*offered, *(port for role in roles for port in _LOCAL.get(role, ()))]
    own += [_ETCD_HEALTH] if _ETCD_CLIENTS in offered else []
    network = _POD_NETWORK_HEALTH.get(cni, ()) if {"control-plane", "worker"}.intersection(roles) else ()
    return dict.fromkeys(own, "") | dict.fromkeys(network, cni)


def _services(config: Config) -> Iterator[tuple[list[str], tuple[str, ...], list[list[str]]]]:
    planes, workers, etcd, boot, dns, admin, ingress = (
        list(config.hosts_with(role)) for role in ("control-plane", "worker", "etcd", "boot", "dns", "admin", "ingress")
    )
    nodes, admin, balancer = planes + workers, admin or planes[:1], load_balancer.hosts(config)
    yield planes, (API,), [balancer, workers, planes]
    yield nodes, (_KUBELET,), [planes]
    yield etcd or planes, (_ETCD_CLIENTS,), [planes]
    yield etcd or planes, (_ETCD_PEERS,), [etcd or planes]
    yield nodes, _POD_NETWORK.get(config.kubernetes.cni, ()), [nodes]
    yield ingress or workers or planes, NODE_PORTS * config.has_ingress, [balancer]
    yield balancer, (API,), [planes, workers, admin]
    yield balancer, ("tcp/80", "tcp/443") * config.has_ingress, [admin]
    behind = [it for it in balancer if load_balancer.api_port(config, it) == ports.API_BEHIND_VIRTUAL_IP]
    yield behind, (f"tcp/{ports.API_BEHIND_VIRTUAL_IP}",), [planes]
    yield dns, DNS, [admin]
    yield boot, BOOT, [boot]
