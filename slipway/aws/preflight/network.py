"""Whether public DNS is delegated, and the cluster can work in a supplied VPC: its DNS, ranges, routes and room."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from ipaddress import IPv4Network

from slipway.aws.api import calling
from slipway.aws.existing import PATH, ExistingVpc
from slipway.aws.preflight.survey import Survey
from slipway.aws.region import Routes
from slipway.config.problems import Problem, error, warning
from slipway.config.ranges import cluster_ranges
from slipway.preflight import dns
from slipway.preflight.checks import Check

_NAME = "network"
_PUBLIC, _PRIVATE = f"{PATH}.publicSubnets", f"{PATH}.privateSubnets"
_FREE_FOR_A_BALANCER = 8


def checks(survey: Survey) -> Iterator[Check]:
    """In a live stack only the subnets that get something new, so that trouble in one does not stop work in another."""
    yield from _dns_checks(survey)
    if not (vpc := survey.plan.borrowed):
        return
    if survey.thorough or not survey.live:
        for run in (_resolver, _ranges, _layout):
            yield Check(_NAME, f"{PATH}.id", partial(run, survey, vpc))
    needed = _addresses_needed(survey, vpc)
    if needed:
        yield Check(_NAME, PATH, partial(_room, survey, vpc, needed))
    if subnets := {*vpc.public.values(), *vpc.private.values()} if survey.thorough else set(needed):
        yield Check(_NAME, PATH, partial(_routes, survey, vpc, subnets))


def _resolver(survey: Survey, vpc: ExistingVpc) -> Iterator[Problem]:
    with calling(f"read the attributes of {vpc.vpc_id}"):
        read = partial(survey.api.ec2.describe_vpc_attribute, VpcId=vpc.vpc_id)
        support = read(Attribute="enableDnsSupport")["EnableDnsSupport"]["Value"]
        names = read(Attribute="enableDnsHostnames")["EnableDnsHostnames"]["Value"]
    if off := ["enableDnsSupport"] * (not support) + ["enableDnsHostnames"] * (not names):
        message = f"{vpc.vpc_id} would not resolve the cluster's private zone."
        yield error(_NAME, f"{PATH}.id", message, f"Turn on its {' and '.join(off)}.")


def _ranges(survey: Survey, vpc: ExistingVpc) -> Iterator[Problem]:
    blocks = (survey.region.vpc(vpc.vpc_id) or {}).get("CidrBlockAssociationSet", [])
    ranges = [IPv4Network(it["CidrBlock"]) for it in blocks if it["CidrBlockState"]["State"] == "associated"]
    for path, cidr in cluster_ranges(survey.config).items():
        for taken in filter(cidr.overlaps, ranges):
            yield error(_NAME, path, f"{cidr} overlaps {vpc.vpc_id}, {taken}.", "Use a range outside the VPC.")


def _layout(survey: Survey, vpc: ExistingVpc) -> Iterator[Problem]:
    if bare := sorted(vpc.private.keys() - vpc.public.keys()):
        message = f"a load balancer reaches nodes only in its own zones, and none of these is in {', '.join(bare)}."
        yield error(_NAME, _PUBLIC, message, "List a public subnet in each private subnet's zone.")
    if not any("PublicIp" in it for nat in survey.region.nat_gateways(vpc.vpc_id) for it in nat["NatGatewayAddresses"]):
        message = f"{vpc.vpc_id} has no NAT gateway, so the address that its hosts go out from is not known."
        fix = "Ingress and its gate work from inside only if access.ingressCidrs holds that address."
        yield warning(_NAME, f"{PATH}.id", message, fix)


def _addresses_needed(survey: Survey, vpc: ExistingVpc) -> Counter[str]:
    needed = Counter((vpc.public if it.role == "bastion" else vpc.private).get(it.zone, "") for it in survey.new.hosts)
    internal = survey.new.balancers.count("api")
    for subnets, balancers in ((vpc.private, internal), (vpc.public, len(survey.new.balancers) - internal)):
        if balancers:  # Each takes one, but the last must still find eight.
            needed.update(dict.fromkeys(subnets.values(), balancers - 1 + _FREE_FOR_A_BALANCER))
    del needed[""]
    return needed


def _room(survey: Survey, vpc: ExistingVpc, needed: Counter[str]) -> Iterator[Problem]:
    for subnet in survey.region.subnets(vpc.vpc_id):
        name, free = subnet["SubnetId"], subnet["AvailableIpAddressCount"]
        if needed[name] > free:
            message = f"{name} ({subnet['CidrBlock']}) has too few free addresses: needed {needed[name]}, free {free}."
            fix = f"Free some, or list a larger subnet. A load balancer needs {_FREE_FOR_A_BALANCER} beside the hosts'."
            yield error(_NAME, _PRIVATE if name in vpc.private.values() else _PUBLIC, message, fix)


def _routes(survey: Survey, vpc: ExistingVpc, subnets: set[str]) -> Iterator[Problem]:
    routes = Routes.of(survey.api, vpc.vpc_id)
    for path, listed in ((_PUBLIC, vpc.public), (_PRIVATE, vpc.private)):
        for subnet in (it for it in listed.values() if it in subnets):
            route = routes.default(subnet)
            if route and route.blackhole:
                message = f"the default route of {subnet} is a black hole: {route.target} is gone or detached."
                yield error(_NAME, path, message, "Point that route to a gateway that exists.")
            elif path == _PUBLIC:
                if route and route.target.startswith("vpce-"):  # As with AWS Network Firewall.
                    message = f"the default route of {subnet} leads to {route.target}, which Slipway cannot see past."
                    fix = "See that it passes SSH and load balancers' ports to and from an internet gateway."
                    yield warning(_NAME, path, message, fix)
                elif not (route and route.to_internet):
                    message = f"{subnet} has no default route to an internet gateway."
                    yield error(_NAME, path, message, "Add that route, or list a public subnet.")
            elif route is None:
                message = f"{subnet} has no default route, so its hosts could not fetch packages or images."
                yield error(_NAME, path, message, "Give it a default route to a NAT gateway.")
            elif route.to_internet:
                message = f"{subnet} leads to an internet gateway, which hosts without a public address cannot use."
                yield error(_NAME, path, message, "List a subnet whose default route leads to a NAT gateway.")
            elif route.target.startswith("nat-"):
                yield from _beyond_nat(survey, vpc, routes, route.target)


def _beyond_nat(survey: Survey, vpc: ExistingVpc, routes: Routes, gateway_id: str) -> Iterator[Problem]:
    for gateway in survey.region.nat_gateways(vpc.vpc_id):
        # A regional gateway is in no subnet.
        if gateway["NatGatewayId"] == gateway_id and (subnet := gateway.get("SubnetId")):
            onward = routes.default(subnet)
            if onward is None or onward.blackhole or onward.target.startswith("nat-"):
                message = f"the NAT gateway {gateway_id} is in {subnet}, which itself has no way to the internet."
                yield error(_NAME, _PRIVATE, message, "Put the gateway in a subnet that leads to an internet gateway.")


def _dns_checks(survey: Survey) -> list[Check]:
    zone_id, vpc = survey.plan.parent_zone_id, survey.plan.borrowed
    servers = partial(_name_servers, survey, zone_id) if zone_id else None
    domains = partial(_search_domains, survey, vpc.vpc_id) if vpc and (survey.thorough or not survey.live) else None
    return dns.checks(survey.request, servers, domains)


def _name_servers(survey: Survey, zone_id: str) -> list[str]:
    with calling(f"read the zone {zone_id}"):
        return list(survey.api.route53.get_hosted_zone(Id=zone_id)["DelegationSet"]["NameServers"])


def _search_domains(survey: Survey, vpc_id: str) -> list[str]:
    return [domain for domain in domain_names(survey, vpc_id) if not domain.endswith(".internal")]


def domain_names(survey: Survey, vpc_id: str) -> list[str]:
    """Those that the VPC's DHCP options give its hosts."""
    options_id = (survey.region.vpc(vpc_id) or {}).get("DhcpOptionsId", "default")
    if options_id == "default":  # Which stands for none.
        return []
    with calling(f"read the DHCP options of {vpc_id}"):
        (options,) = survey.api.ec2.describe_dhcp_options(DhcpOptionsIds=[options_id])["DhcpOptions"]
    values = [it["Values"] for it in options["DhcpConfigurations"] if it["Key"] == "domain-name"]
    return [domain for value in values for it in value for domain in it["Value"].split()]
