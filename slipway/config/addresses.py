"""Settings that hold a range, a DNS name or an address."""

import re
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated

from pydantic import BeforeValidator

from slipway.config.values import Invalid, matching, shown, text

DNS_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
LONGEST_LABEL, LONGEST_NAME = 63, 253


class _Me(IPv4Network):
    """Stands for one address, until the preflight has looked it up. Offline checks can count it as a range."""

    def __str__(self) -> str:
        return "me"

    def __reduce__(self) -> str:
        return "ME"


ME: IPv4Network = _Me("192.0.0.8/32")  # The dummy address of RFC 7600, which is no client's.


def _client(value: object) -> IPv4Network:
    return ME if text(value).lower() == "me" else cidr(value)


def cidr(value: object) -> IPv4Network:
    address, slash, prefix = (part.strip() for part in text(value).partition("/"))
    if re.fullmatch(r"[0-9a-fA-F]*(:[0-9a-fA-F]*){2,7}", address):
        raise Invalid(f"{shown(value)} is IPv6, and Slipway's networks are IPv4.", "Use an IPv4 range.")
    try:
        network = IPv4Network(address + slash + prefix, strict=False)
    except ValueError:
        raise Invalid(f"{shown(value)} is not an IPv4 range.", "Write an address and a prefix: 10.0.0.0/16.") from None
    if str(network.network_address) != address:
        fix = f"Write {network} for the range, or {address}/32 for one address."
        raise Invalid(f"{address}/{prefix} has host bits set.", fix)
    return network


def _domain(value: object) -> str:
    cleaned = text(value).lower().removesuffix(".")
    labels = cleaned.split(".")
    if not all(re.fullmatch(r"(?!-)[a-z0-9-]+(?<!-)", label) for label in labels) or labels[-1].isdigit():
        raise Invalid(f"{shown(value)} is not a domain name.", "Write it like k8s.example.com, in ASCII or punycode.")
    if (longest := max(map(len, labels))) > LONGEST_LABEL:
        raise Invalid(f"a label of this name has {longest} characters.", f"Keep each to {LONGEST_LABEL}.")
    if len(cleaned) > LONGEST_NAME:
        raise Invalid(f"this name has {len(cleaned)} characters, and DNS allows {LONGEST_NAME}.", "Shorten it.")
    return cleaned


def is_ip_address(address: str) -> bool:
    """Of a setting that may also be a name."""
    return bool(re.fullmatch(r"[0-9.]+", address))


def _address(value: object) -> str:
    cleaned = text(value).lower().removesuffix(".")
    try:
        return str(IPv4Address(cleaned)) if is_ip_address(cleaned) else _domain(cleaned)
    except ValueError:
        fix = "Write an IPv4 address or a host name alone. The user and the port have settings of their own."
        raise Invalid(f"{shown(value)} is not an address.", fix) from None


def _ip_address(value: object) -> str:
    try:
        return str(IPv4Address(text(value)))
    except ValueError:
        fix = "Write the address alone, like 10.0.0.5: no name, prefix or port."
        raise Invalid(f"{shown(value)} is not an IPv4 address.", fix) from None


def _wildcard(value: object) -> str:
    label = text(value).removeprefix("*.").removesuffix(".")
    if label in ("", "*", "@"):
        cause = "a wildcard on the whole zone would answer for the cluster's own Services too."
        raise Invalid(cause, "Give it a DNS label of its own, such as apps.")
    return label


def _ssh_address(value: object) -> str:
    """An alias of ssh's may have an underscore, which no domain name has."""
    return (
        alias
        if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*_[A-Za-z0-9._-]{1,200}", alias := text(value))
        else _address(value)
    )


DnsLabel = Annotated[
    str, matching(DNS_LABEL, "a DNS label", "Use letters, digits and inner hyphens.", lower=True, longest=LONGEST_LABEL)
]
WildcardLabel = Annotated[DnsLabel, BeforeValidator(_wildcard)]
Domain = Annotated[str, BeforeValidator(_domain)]
Cidr = Annotated[IPv4Network, BeforeValidator(cidr)]
ClientCidr = Annotated[IPv4Network, BeforeValidator(_client)]
Address = Annotated[str, BeforeValidator(_address)]
IpAddress = Annotated[str, BeforeValidator(_ip_address)]
SshAddress = Annotated[str, BeforeValidator(_ssh_address)]
