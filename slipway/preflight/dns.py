"""The checks of public DNS, for a cloud's preflight to run among its own."""

from collections.abc import Callable, Iterator, Sequence

from slipway.config.problems import Problem
from slipway.names import DnsNames
from slipway.preflight.checks import Check, Request
from slipway.preflight.dns_delegation import delegation_problems
from slipway.preflight.dns_trace import Network, Trace
from slipway.preflight.dns_wildcards import above_zone, on_search_domains
from slipway.runtime.state import State

RECORD = "delegated"


def delegated(names: DnsNames) -> dict[str, object]:
    """What a stack records once its delegation has shown."""
    return {"zone": names.zone, "parent_zone": names.parent_zone}


def checks(
    request: Request,
    parent_name_servers: Callable[[], Sequence[str]] | None,
    search_domains: Callable[[], Sequence[str]] | None = None,
) -> list[Check]:
    """`search_domains` gives those that a network which is new to the stack hands to its hosts."""
    names = request.config.dns_names

    def delegation() -> Iterator[Problem]:
        account = parent_name_servers() if parent_name_servers and names.parent_zone else ()
        yield from _delegation(names, account, _own_servers(request.state, names.zone))

    found = []
    if names.public and (request.purpose == "check" or delegated(names) not in request.state.records(RECORD)):
        found.append(Check("delegation", "dns.baseDomain", delegation))
        found.append(Check("wildcard", "dns.baseDomain", lambda: _wildcards(names)))
    if search_domains:
        found.append(Check("wildcard", "network", lambda: _search_wildcards(search_domains())))
    return found


def _delegation(names: DnsNames, account: Sequence[str], own: Sequence[str]) -> Iterator[Problem]:
    return delegation_problems(names, Trace(names.zone, Network()), account, own)


def _wildcards(names: DnsNames) -> Iterator[Problem]:
    return above_zone(names, Trace(names.zone, Network()))


def _search_wildcards(domains: Sequence[str]) -> Iterator[Problem]:
    return on_search_domains(domains, Network())


def _own_servers(state: State, zone: str) -> list[str]:
    zones = [it.outputs for it in state.resources if it.type.endswith("/zone:Zone") and it.inputs.get("name") == zone]
    on_aws = [server for outputs in zones for server in outputs.get("nameServers") or ()]
    return on_aws + [server["hostname"] for outputs in zones for server in outputs.get("nameservers") or ()]
