"""The checks of public DNS, for a cloud's preflight to run among its own."""

from collections.abc import Callable, Iterator, Sequence

from slipway.config.problems import Problem
from slipway.preflight.checks import Check, Request
from slipway.preflight.dns_delegation import delegation_problems
from slipway.preflight.dns_trace import Network, Trace
from slipway.preflight.dns_wildcards import above_zone, on_search_domains
from slipway.runtime.state import Record, State


class Delegated(Record):
    """Written once the delegation has shown, so that later runs need not walk public DNS again."""

    resource = "*-delegated"

    zone: str
    parent_zone: str | None


def checks(
    request: Request,
    parent_name_servers: Callable[[], Sequence[str]] | None,
    search_domains: Callable[[], Sequence[str]] | None = None,
) -> list[Check]:
    """`search_domains` gives those that a network which is new to the stack hands to its hosts."""
    names = request.config.dns_names

    def delegation() -> Iterator[Problem]:
        account = parent_name_servers() if parent_name_servers and names.parent_zone else ()
        own = _own_servers(request.state, names.zone)
        yield from delegation_problems(names, Trace(names.zone, Network()), account, own)

    found, shown = [], Delegated(zone=names.zone, parent_zone=names.parent_zone)
    if names.public and (request.purpose == "check" or shown not in Delegated.all(request.state)):
        found.append(Check("delegation", "dns.baseDomain", delegation))
        found.append(Check("wildcard", "dns.baseDomain", lambda: above_zone(names, Trace(names.zone, Network()))))
    if search_domains:
        found.append(Check("wildcard", "network", lambda: on_search_domains(search_domains(), Network())))
    return found


def _own_servers(state: State, zone: str) -> list[str]:
    zones = [it.outputs for it in state.resources if it.type.endswith("/zone:Zone") and it.inputs.get("name") == zone]
    on_aws = [server for outputs in zones for server in outputs.get("nameServers") or ()]
    return on_aws + [server["hostname"] for outputs in zones for server in outputs.get("nameservers") or ()]
