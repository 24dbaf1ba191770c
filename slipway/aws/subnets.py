"""How the VPC's range is divided. Changing this would replace every subnet of a live stack."""

from ipaddress import IPv4Network

MAX_ZONES = 6
DEFAULT_ZONES = 3
# AWS keeps five addresses, and wants eight free ones to place a load balancer.
_NOT_FOR_HOSTS = 13


def public(vpc: IPv4Network, slot: int) -> IPv4Network:
    """A 32nd of the range, in its first quarter. A zone keeps its slot, so a zone that is added moves no other."""
    return list(vpc.subnets(prefixlen_diff=5))[slot]


def private(vpc: IPv4Network, slot: int) -> IPv4Network:
    """An eighth of the range, after its first quarter."""
    return list(vpc.subnets(prefixlen_diff=3))[2 + slot]


def room_for_hosts(subnet: IPv4Network) -> int:
    return subnet.num_addresses - _NOT_FOR_HOSTS
