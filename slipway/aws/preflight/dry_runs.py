"""EC2 requests with DryRun set, which create nothing. Unlike the simulator, they meet every policy there is."""

from collections.abc import Callable, Iterator

from slipway.aws import sdk
from slipway.aws.api import AwsError, calling, every, unless_denied, where
from slipway.aws.hosts import HostPlan
from slipway.aws.names import group_name
from slipway.aws.preflight.survey import Survey
from slipway.aws.tags import pairs

ALLOWED, DENIED = "DryRunOperation", "UnauthorizedOperation"


def creations(survey: Survey) -> Iterator[tuple[str, str]]:
    """Actions with EC2's answers. Only those that can be asked as the provider will ask, so that a denial holds."""
    config, new, ec2 = survey.config, survey.new, survey.api.ec2
    if "vpc" in new.network:
        yield "ec2:CreateVpc", _try(survey, "vpc", ec2.create_vpc, CidrBlock=str(config.network.cidr))
    if "internet-gateway" in new.network:
        yield "ec2:CreateInternetGateway", _try(survey, "internet-gateway", ec2.create_internet_gateway)
    if new.addresses:
        yield "ec2:AllocateAddress", _try(survey, "elastic-ip", ec2.allocate_address, Domain="vpc")
    if new.groups and survey.vpc_id:
        group = {"GroupName": group_name(config.name, new.groups[0]), "Description": "Slipway", "VpcId": survey.vpc_id}
        yield "ec2:CreateSecurityGroup", _try(survey, "security-group", ec2.create_security_group, **group)


def launch(survey: Survey, host: HostPlan) -> str:
    """In any subnet of the host's zone, since its own may be yet to come and the default VPC gone."""

    def subnets() -> list[sdk.Subnet]:
        filters = [where("availability-zone", host.zone), *([where("vpc-id", survey.vpc_id)] if survey.vpc_id else [])]
        return every(survey.api.ec2.describe_subnets, lambda it: it["Subnets"], Filters=filters)

    place = {"SubnetId": found[0]["SubnetId"]} if (found := unless_denied(subnets)) else {}
    request = {"ImageId": host.image_id, "InstanceType": host.machine, "MetadataOptions": {"HttpTokens": "required"}}
    return _try(survey, "instance", survey.api.ec2.run_instances, MinCount=1, MaxCount=1, **request, **place)


def _try(survey: Survey, kind: sdk.ResourceType, call: Callable[..., object], **request: object) -> str:
    tags = {**survey.config.cluster_tags, "Name": survey.config.name}
    tagging = [{"ResourceType": kind, "Tags": pairs(tags)}]
    try:
        with calling(f"try {call.__name__}"):
            call(DryRun=True, TagSpecifications=tagging, **request)
    except AwsError as answer:
        return answer.code
    return ""
