"""The address in front of the control planes."""

from collections.abc import Mapping
from typing import Any

from slipway.cli.init.draft import HOSTS, LOAD_BALANCER_ADDRESS, VIRTUAL_IP, Draft, Key
from slipway.cli.init.inventory.roles import LOAD_BALANCER, PLANE
from slipway.cli.init.inventory.variables import UNKNOWN, Variables, is_unknown
from slipway.ports import API

Sources = dict[Key, tuple[str, Any]]  # For each setting, the variable that gives it, and its value.
_EXTERNAL, _EXTERNAL_NAME = "loadbalancer_apiserver", "apiserver_loadbalancer_domain_name"
_FLOATING, _HOSTNAME = "kube_vip_address", "openshift_master_cluster_hostname"
_NO_LOAD_BALANCER = "API addresses that are a node's own or local"


def of_kubespray(variables: Variables, nodes: set[str]) -> Sources:
    source, external = _EXTERNAL, variables.take(_EXTERNAL, dict) or {}
    address = variables.filled(external.get("address"))
    if is_unknown(address):
        variables.settle(_EXTERNAL, UNKNOWN)
        address = None
    if external and not address:
        source, address = _EXTERNAL_NAME, variables.take(_EXTERNAL_NAME)
    if external.get("port") not in (None, str(API)):
        variables.report.leave(f"API ports other than {API}", f"{_EXTERNAL}.port")
    if floating := variables.take(_FLOATING):
        switches = [variables.flag(name) for name in ("kube_vip_enabled", "kube_vip_controlplane_enabled")]
        if False in switches or address not in (None, floating):
            variables.settle(_FLOATING, "Virtual IPs that the API does not use")
        elif variables.flag("kube_vip_bgp_enabled") and not variables.flag("kube_vip_arp_enabled"):
            for name in (_FLOATING, _EXTERNAL, "kube_vip_bgp_enabled"):
                variables.settle(name, "A virtual IP by BGP, since Slipway's floats within one subnet")
            return {}
        else:
            variables.flag("kube_vip_arp_enabled")
            return {VIRTUAL_IP: (_FLOATING, floating)}
    return _own_load_balancer(variables, source, address, nodes)


def of_openshift(variables: Variables, nodes: set[str], hosts: Mapping[str, Any]) -> Sources:
    # The name then leads to those hosts, so it is no load balancer of the user's own.
    if _count(hosts, LOAD_BALANCER) or _count(hosts, PLANE) == 1:
        variables.settle(_HOSTNAME, "The API's name, which becomes api.NAME.BASE-DOMAIN")
        return {}
    return _own_load_balancer(variables, _HOSTNAME, variables.take(_HOSTNAME), nodes)


def _own_load_balancer(variables: Variables, source: str, address: Any, nodes: set[str]) -> Sources:
    if isinstance(address, str) and address.lower() in {*nodes, "localhost", "127.0.0.1"}:
        variables.settle(source, _NO_LOAD_BALANCER)
        return {}
    return {LOAD_BALANCER_ADDRESS: (source, address)} if address else {}


def _count(hosts: Mapping[str, Any], *roles: str) -> int:
    return sum(set(roles) <= set(host["roles"]) for host in hosts.values())


def is_missing(draft: Draft) -> bool:
    """Whether several hosts would serve the API with no address in common."""
    hosts = draft.get(HOSTS)
    if not hosts or draft.get(VIRTUAL_IP) is not None or draft.get(LOAD_BALANCER_ADDRESS):
        return False
    apart = _count(hosts, LOAD_BALANCER) - _count(hosts, LOAD_BALANCER, PLANE)
    return _count(hosts, LOAD_BALANCER) > 1 or (_count(hosts, PLANE) > 1 and not apart)
