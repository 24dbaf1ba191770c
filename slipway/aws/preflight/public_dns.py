"""The checks of public DNS, with what only AWS can tell them."""

from functools import partial

from slipway.aws.api import calling
from slipway.aws.preflight.survey import Survey
from slipway.preflight import dns
from slipway.preflight.checks import Check


def checks(survey: Survey) -> list[Check]:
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
