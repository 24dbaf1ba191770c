"""dnsmasq, for the role `dns`."""

from slipway.names import DnsNames
from slipway.platforms.ssh_kubeadm import service

NAME = "dnsmasq"


def zone(names: DnsNames, *, own_address: str, outside: str, inside: str, has_ingress: bool) -> str:
    """It answers for the stack's zone alone, and with the wildcard only under its own label.

    `outside` and `inside` are the load balancer's addresses for people and for the cluster's hosts.
    """
    api, internal = f"api.{names.zone}", f"api-int.{names.zone}"
    records = [f"{api},{internal},{outside}"] if inside == outside else [f"{api},{outside}", f"{internal},{inside}"]
    return service.dnsmasq(
        NAME,
        *(f"listen-address={own_address}", "bind-interfaces", "no-resolv", "no-hosts", "local-ttl=300"),
        f"local=/{names.zone}/",
        *(f"host-record={it}" for it in records),
        *([f"address=/{names.apps}/{outside}"] if has_ingress else []),
    ).text()
