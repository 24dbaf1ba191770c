"""The checks of public DNS, with real queries that localcloud's zones answer in this process."""

import json
from types import SimpleNamespace

import dns.exception
import dns.message
import dns.query
import dns.resolver
import pytest

from localcloud.faults import Faults
from localcloud.model import Record
from localcloud.net import dns_faults, registry, zones
from localcloud.net.dns import reply
from slipway.errors import SlipwayError
from slipway.names import DnsNames
from slipway.platforms.parse import parse
from slipway.preflight import dns as preflight
from slipway.preflight.checks import Request
from slipway.preflight.dns_delegation import delegation_problems
from slipway.preflight.dns_trace import Network, NoDns, Reply, Trace
from slipway.preflight.dns_wildcards import above_zone, on_search_domains
from slipway.runtime.state import Resource, State
from tests.support.graph import stack_keys

ZONE, ACCOUNT = "dev.team.example.com", ["NS.cloud.test."]
SERVERS = [*registry.SERVERS, *dns_faults.SERVERS, "ns.cloud.test", "ns.own.test", "ns.second.test"]
ADDRESSES = {server: f"127.0.1.{index}" for index, server in enumerate(SERVERS)} | {"ns.vanity.test": "127.0.1.5"}


@pytest.fixture
def internet(monkeypatch):
    world = SimpleNamespace(zones=[registry.served_by("ns.cloud.test", "example.com")], faults=Faults(), direct="open")
    world.stale = None
    dns_faults.define(world.faults)

    def public():
        return dns_faults.distort(world.faults, registry.with_top(world.zones))

    def resolve(_, name, kind):
        if name in ADDRESSES:
            return zones.Answer("NOERROR", (Record(name, "A", 60, ADDRESSES[name]),))
        return zones.resolve_public(public(), name, kind)

    def udp(query, address, *_, **__):
        def serve(_, name, kind):
            server = SERVERS[int(address.rpartition(".")[2])]
            return zones.answer_as_server(server, [] if server == world.stale else public(), name, kind)

        if world.direct == "offline" or (world.direct == "blocked" and address != "127.0.0.1"):
            raise dns.resolver.NoResolverConfiguration if address == "127.0.0.1" else dns.exception.Timeout
        recursive = address == "127.0.0.1" or world.direct == "intercepted"
        wire = reply(query.to_wire(), "", resolve if recursive else serve, recursive=recursive, datagram=False)
        return dns.message.from_wire(wire)

    resolver = dns.resolver.Resolver(configure=False)
    resolver.nameservers = ["127.0.0.1"]
    monkeypatch.setattr(dns.resolver, "default_resolver", resolver)
    monkeypatch.setattr(dns.query, "udp", udp)
    return world


def names(parent="example.com"):
    return DnsNames(ZONE, f"apps.{ZONE}", True, parent)


def problems(parent="example.com", account=ACCOUNT, own=()):
    return list(delegation_problems(names(parent), Trace(ZONE, Network()), account, own))


@pytest.mark.parametrize("direct", ["open", "blocked", "intercepted"])
@pytest.mark.parametrize(
    ("fault", "settings", "said"),
    [
        ("not-delegated", {}, "under no registered domain: the servers of .com"),
        ("delegated-elsewhere", {}, "delegated to ns.parking.test, not to the zone of that name"),
        ("lame-delegation", {}, "the delegation of example.com is lame"),
        ("delegated-elsewhere", {"domain": "team.example.com"}, "team.example.com is a zone of its own"),
        ("delegated-elsewhere", {"domain": ZONE}, "already delegated to ns.parking.test"),
        ("lame-delegation", {"domain": ZONE}, "left-over delegation"),
        ("stray-record", {"record": f"api.{ZONE}"}, f"api.{ZONE} is in use: it answers 198.51.100.99"),
        ("stray-record", {"record": f"*.apps.{ZONE}"}, f"*.apps.{ZONE} is in use"),
    ],
)
def test_each_cause_has_its_own_error_on_any_network(internet, direct, fault, settings, said):
    internet.direct = direct
    assert problems() == []
    internet.faults.inject(fault, settings)
    (problem,) = problems()
    assert (problem.severity, said in problem.message) == ("error", True), problem
    assert ("internal view" in problem.fix) == (direct != "open")


def test_a_parent_zone_that_its_own_parent_does_not_name(internet):
    assert "example.com has no NS records for it" in problems("team.example.com")[0].message


@pytest.mark.parametrize(
    ("fault", "domain", "severities"),
    [("not-delegated", "example.com", ["error"]), ("lame-delegation", ZONE, ["warning"]), ("not-delegated", ZONE, [])],
)
def test_with_a_manual_parent_only_what_can_be_known_is_said(internet, fault, domain, severities):
    internet.faults.inject(fault, {"domain": domain})
    assert [problem.severity for problem in problems(None, ())] == severities


def test_the_stacks_own_zone_is_no_stranger(internet):
    delegation = Record(ZONE, "NS", 60, "ns.own.test.")
    internet.zones = [registry.served_by("ns.cloud.test", "example.com", delegation)]
    internet.zones.append(registry.served_by("ns.own.test", ZONE))
    assert (len(problems()), problems(own=["ns.own.test."])) == (1, [])


def test_other_names_for_the_accounts_servers_and_copies_of_its_zone_are_no_fault(internet):
    second = Record("example.com", "NS", 60, "ns.second.test.")
    assert problems(account=["ns.vanity.test"]) == []
    internet.zones = [registry.served_by("ns.cloud.test", "example.com", second)]
    assert problems() == []
    internet.stale = "ns.second.test"
    assert [(it.severity, "also delegated to ns.second.test" in it.message) for it in problems()] == [("warning", True)]


def test_no_dns_at_all_is_no_verdict(internet, monkeypatch):
    monkeypatch.setattr("slipway.preflight.dns_trace._RESOLVER_SECONDS", 0.2)  # The resolver retries for that long.
    internet.direct = "offline"
    with pytest.raises(NoDns):
        problems()


def test_a_wildcard_is_an_error_on_a_search_domain_and_a_warning_above_the_zone(internet):
    def found():
        return [*on_search_domains(["Team.example.com."], Network()), *above_zone(names(), Trace(ZONE, Network()))]

    internet.faults.inject("stray-record", {"record": "*.apps.example.com"})
    assert found() == []
    internet.faults.inject("stray-record", {})
    assert [(it.severity, "wildcard *.example.com " in it.message) for it in found()] == [
        ("error", True),
        ("warning", True),
    ]
    assert problems() == []


def test_a_resolver_that_answers_for_every_name_shows_no_wildcard():
    inventive = SimpleNamespace(resolver=lambda *_: Reply(frozenset({"198.18.0.7"})))
    with pytest.raises(SlipwayError, match="makes up addresses"):
        next(on_search_domains(["vcn.oraclevcn.com"], inventive))


@pytest.mark.parametrize(
    ("purpose", "parent", "count"), [("up", "example.com", 0), ("up", None, 2), ("check", "example.com", 2)]
)
def test_a_delegation_that_has_shown_is_looked_at_again_only_on_request_or_after_a_change(purpose, parent, count):
    parsed = parse(stack_keys("dev", dns={"baseDomain": "example.com"}))
    shown = json.dumps({"zone": "dev.example.com", "parent_zone": parent})
    state = State((Resource("command:local:Command", "dev-dns-delegated", {"stdin": shown}),))
    assert len(preflight.checks(Request(parsed.config, parsed.provider, state, purpose), None)) == count
