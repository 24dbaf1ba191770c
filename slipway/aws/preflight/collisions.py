"""Whether the names that the stack is about to use are taken."""

from collections.abc import Iterator
from functools import partial

from slipway.aws.api import calling, where
from slipway.aws.names import balancer_name, group_name
from slipway.aws.preflight.survey import Survey
from slipway.config.problems import Problem, error, warning
from slipway.names import CLUSTER_TAG
from slipway.preflight.checks import Check

_NAME, _PATH = "network", "name"
_FIX = "If another cluster owns it, give this one another name. If an interrupted run left it, delete it"


def checks(survey: Survey) -> Iterator[Check]:
    new = survey.new
    if not survey.live:
        yield Check(_NAME, _PATH, partial(_namesake, survey))
    if vpc_id := survey.vpc_id:  # Every such name is scoped to the VPC, or derived from its ID.
        wanted = {_groups: new.groups, _balancing: [*new.balancers, *new.target_groups], _zone: new.dns_zones}
        yield from (Check(_NAME, _PATH, partial(run, survey, vpc_id)) for run, some in wanted.items() if some)


def _namesake(survey: Survey) -> Iterator[Problem]:
    name = survey.config.name
    filters = [where(f"tag:{CLUSTER_TAG}", name), where("instance-state-name", "pending", "running", "stopped")]
    with calling(f"look for other clusters named {name}"):
        found = survey.api.every("ec2", "describe_instances", "Reservations", Filters=filters)
    if ids := [it["InstanceId"] for reservation in found for it in reservation["Instances"]]:
        message = f"this region has instances of a cluster named {name} that are not this stack's, such as {ids[0]}."
        yield warning(_NAME, _PATH, message, f"Clusters know their volumes by that name. {_FIX}.")


def _groups(survey: Survey, vpc_id: str) -> Iterator[Problem]:
    names = [group_name(survey.config.name, role) for role in survey.new.groups]
    with calling(f"list the security groups of {vpc_id}"):
        filters = [where("vpc-id", vpc_id), where("group-name", *names)]
        found = survey.api.every("ec2", "describe_security_groups", "SecurityGroups", Filters=filters)
    for it in found:
        command = f"ec2 delete-security-group --group-id {it['GroupId']}"
        yield _taken(survey, f"{vpc_id} already has a security group named {it['GroupName']}.", command)


def _balancing(survey: Survey, vpc_id: str) -> Iterator[Problem]:
    new = survey.new
    for kind, key, purposes in (
        ("load balancer", "LoadBalancer", new.balancers),
        ("target group", "TargetGroup", new.target_groups),
    ):
        names, noun = {balancer_name(it, survey.config.name, vpc_id) for it in purposes}, kind.replace(" ", "-")
        with calling(f"list the region's {kind}s"):
            found = survey.api.every("elbv2", f"describe_{kind.replace(' ', '_')}s", f"{key}s")
        for it in (it for it in found if it[f"{key}Name"] in names):
            command = f"elbv2 delete-{noun} --{noun}-arn {it[f'{key}Arn']}"
            yield _taken(survey, f"this region already has a {kind} named {it[f'{key}Name']}.", command)


def _zone(survey: Survey, vpc_id: str) -> Iterator[Problem]:
    name, request = survey.config.dns_names.zone, {"VPCId": vpc_id, "VPCRegion": survey.api.region}
    while "private" in survey.new.dns_zones:
        with calling(f"list the private zones of {vpc_id}"):
            page = survey.api.route53.list_hosted_zones_by_vpc(**request)
        for it in (it for it in page["HostedZoneSummaries"] if it["Name"] == f"{name}."):
            command = f"route53 delete-hosted-zone --id {it['HostedZoneId']}"
            yield _taken(survey, f"{vpc_id} already has a private zone named {name}.", command)
        if not page.get("NextToken"):
            return
        request["NextToken"] = page["NextToken"]


def _taken(survey: Survey, message: str, command: str) -> Problem:
    return error(_NAME, _PATH, message, f"{_FIX}: `aws --region {survey.api.region} {command}`")
