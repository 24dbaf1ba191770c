"""Offline checks of the stack's DNS names."""

from collections.abc import Iterator

from slipway.config.addresses import LONGEST_LABEL, LONGEST_NAME
from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error
from slipway.config.traits import Capability
from slipway.names import MANUAL

# Pods try `<service>.<namespace>.svc` and `<service>.<namespace>.svc.cluster.local` under each search domain.
_ENDS_OF_SERVICE_NAMES = ("svc", "local")
# The clouds' names for hosts and APIs. A private zone at or above one would hide it.
_CLOUD_DOMAINS = ("ec2.internal", "compute.internal", "amazonaws.com", "oraclevcn.com", "oraclecloud.com")
_NEVER_PUBLIC = ("internal", "local", "localhost", "home.arpa")


def is_under(name: str, domain: str) -> bool:
    return f".{name}".endswith(f".{domain}")


def _parent(config: Config) -> Iterator[Problem]:
    dns, path = config.dns, "dns.parentZone"
    if dns.parent_zone and not dns.base_domain:
        yield error("dns", path, "there is no public zone to delegate.", "Set dns.baseDomain, or remove this.")
    elif dns.base_domain and dns.parent_zone and dns.parent_zone != MANUAL:
        fix = f"Name {dns.base_domain} or a zone of yours above it, or `{MANUAL}`."
        if dns.parent_zone == config.dns_names.zone:
            yield error("dns", path, f"{dns.parent_zone} is the zone that the stack makes, not its parent.", fix)
        elif not is_under(dns.base_domain, dns.parent_zone):
            yield error("dns", path, f"{dns.base_domain} is not under {dns.parent_zone}.", fix)


def _zone(config: Config) -> Iterator[Problem]:
    base, zone, own = config.dns.base_domain, config.dns_names.zone, "Use a domain that you own."
    path, on_cloud = "dns.baseDomain", config.platform.has(Capability.CLOUD)
    if is_under(zone, "cluster.local"):
        yield error("dns", path, "cluster DNS answers for everything under cluster.local.", own)
    elif base and "." not in base:
        yield error("dns", path, f"{base} is a top-level domain.", own)
    elif on_cloud and any(is_under(zone, domain) for domain in _CLOUD_DOMAINS):
        message = f"the zone {zone} would hide the cloud's own names."
        yield error("dns", path if base else "name", message, own if base else "Choose another name.")
    elif on_cloud and base and any(is_under(base, domain) for domain in _NEVER_PUBLIC):
        fix = f"{own} Without this setting, names are private."
        yield error("dns", path, f"public DNS cannot delegate a zone under {base}.", fix)


def _wildcard(config: Config) -> Iterator[Problem]:
    label, names, fix = config.dns.wildcard, config.dns_names, "Use another label, such as apps."
    if label in ("api", "api-int"):
        yield error("dns", "dns.wildcard", f"{label} is the API's name.", fix)
    elif label in _ENDS_OF_SERVICE_NAMES:
        message = (
            f"Services' names end in .{label}, so where {names.zone} is searched, ingress would get their traffic."
        )
        yield error("dns", "dns.wildcard", message, fix)
    for name, host in config.hosts.items():
        if is_under(host.address, names.apps):
            message = f"*.{names.apps} leads to ingress, and would answer for this host's name."
            yield error("dns", f"hosts.{name}.address", message, "Give its IPv4 address, or change dns.wildcard.")


def _length(config: Config) -> Iterator[Problem]:
    apps = config.dns_names.apps
    if (excess := len(apps) + 1 + LONGEST_LABEL - LONGEST_NAME) > 0:
        message = f"names under {apps} could pass the {LONGEST_NAME} characters that DNS allows."
        yield error("limit", "dns.baseDomain", message, f"Shorten it, `name` or dns.wildcard by {excess} in all.")


CHECKS: Checks = {
    _parent: {"dns.baseDomain"},
    _zone: {"dns.baseDomain", "platform"},
    _wildcard: set(),
    _length: set(),
}
