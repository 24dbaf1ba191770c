"""EC2 requests with DryRun set, which create nothing. Unlike the simulator, they meet every policy there is."""

from collections.abc import Iterator
from typing import Any

from slipway.aws.api import AwsError, calling, unless_denied, where
from slipway.aws.hosts import HostPlan
from slipway.aws.names import group_name
from slipway.aws.preflight.survey import Survey

ALLOWED, DENIED = "DryRunOperation", "UnauthorizedOperation"


def creations(survey: Survey) -> Iterator[tuple[str, str]]:
    """Actions with EC2's answers. Only those that can be asked as the provider will ask, so that a denial holds."""
    config, new = survey.config, survey.new
    if "vpc" in new.network:
        yield "ec2:CreateVpc", _try(survey, "create_vpc", "vpc", CidrBlock=str(config.network.cidr))
    if "internet-gateway" in new.network:
        yield "ec2:CreateInternetGateway", _try(survey, "create_internet_gateway", "internet-gateway")
    if new.addresses:
        yield "ec2:AllocateAddress", _try(survey, "allocate_address", "elastic-ip", Domain="vpc")
    if new.groups and survey.vpc_id:
        group = {"GroupName": group_name(config.name, new.groups[0]), "Description": "Slipway", "VpcId": survey.vpc_id}
        yield "ec2:CreateSecurityGroup", _try(survey, "create_security_group", "security-group", **group)


def launch(survey: Survey, host: HostPlan) -> str:
    """In any subnet of the host's zone, since its own may be yet to come and the default VPC gone."""

    def subnets() -> list[dict[str, Any]]:
        filters = [where("availability-zone", host.zone), *([where("vpc-id", survey.vpc_id)] if survey.vpc_id else [])]
        with calling(f"list the subnets in {host.zone}"):
            return survey.api.every("ec2", "describe_subnets", "Subnets", Filters=filters)

    place = {"SubnetId": found[0]["SubnetId"]} if (found := unless_denied(subnets)) else {}
    request = {"ImageId": host.image_id, "InstanceType": host.machine, "MetadataOptions": {"HttpTokens": "required"}}
    return _try(survey, "run_instances", "instance", MinCount=1, MaxCount=1, **request, **place)


def _try(survey: Survey, operation: str, kind: str, **request: Any) -> str:
    tags = {**survey.config.cluster_tags, "Name": survey.config.name}
    tagging = [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]
    try:
        with calling(f"try {operation}"):
            getattr(survey.api.ec2, operation)(DryRun=True, TagSpecifications=tagging, **request)
    except AwsError as answer:
        return answer.code
    return ""
