"""The network of one build. It needs neither a default VPC nor the stack's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from slipway.aws import sdk
from slipway.aws.api import AwsError, calling, where
from slipway.errors import SlipwayError
from slipway.features.access import me
from slipway.firewall import ANYWHERE
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images.context import CONSISTENT_SECONDS, BuildContext, T
from slipway.platforms.aws_kubeadm.images.plan import BuildPlan

_SSH = 22
_PREFIX = 24


@dataclass(frozen=True)
class BuildNetwork:
    subnet_id: str
    group_id: str


def create(context: BuildContext, plan: BuildPlan) -> BuildNetwork:
    allowed = me.resolved(context.config).access.allowed_cidrs
    existing = context.config.network.existing
    vpc_id, subnet_id = (existing.id, plan.subnet_id) if existing and plan.subnet_id else _own(context, plan)
    group_id = context.call(
        "create the builder's security group",
        context.api.ec2.create_security_group,
        GroupName=f"slipway-{plan.id}",
        Description="SSH to the machines of one image build",
        VpcId=vpc_id,
        TagSpecifications=plan.tagging("ssh", "security-group"),
    )["GroupId"]
    rule: sdk.NewRule = {"IpProtocol": "tcp", "FromPort": _SSH, "ToPort": _SSH}
    rule["IpRanges"] = [{"CidrIp": str(cidr)} for cidr in allowed]
    context.call(
        "admit SSH to the builder",
        context.api.ec2.authorize_security_group_ingress,
        GroupId=group_id,
        IpPermissions=[rule],
    )
    return BuildNetwork(subnet_id, group_id)


def _own(context: BuildContext, plan: BuildPlan) -> tuple[str, str]:
    cidr = str(next(context.config.network.cidr.subnets(new_prefix=_PREFIX)))
    ec2, tags = context.api.ec2, partial(plan.tagging, "network")

    def make(kind: sdk.ResourceType, create: Callable[..., T], **arguments: str) -> T:
        try:
            return context.call(f"create the builder's {kind}", create, TagSpecifications=tags(kind), **arguments)
        except AwsError as refusal:
            if refusal.code not in ("VpcLimitExceeded", "InternetGatewayLimitExceeded"):
                raise
            fix = f"Delete one, or raise the quota 'VPCs per Region'. {context.command('list')} names what builds left."
            raise SlipwayError(f"A build needs one more {kind} than {context.api.region} has room for.", fix) from None

    vpc_id = make("vpc", ec2.create_vpc, CidrBlock=cidr)["Vpc"]["VpcId"]
    subnet = make("subnet", ec2.create_subnet, VpcId=vpc_id, CidrBlock=cidr, AvailabilityZone=plan.zone)["Subnet"]
    gateway = make("internet-gateway", ec2.create_internet_gateway)["InternetGateway"]["InternetGatewayId"]
    context.call("attach the builder's gateway", ec2.attach_internet_gateway, InternetGatewayId=gateway, VpcId=vpc_id)

    def main_table() -> Observation:
        with calling(f"list the route tables of {vpc_id}"):
            tables = ec2.describe_route_tables(Filters=[where("vpc-id", vpc_id)])["RouteTables"]
        for table in tables:
            return Ready(f"{vpc_id}, in {plan.zone}", table["RouteTableId"])
        return NotYet(f"EC2 lists no route table of {vpc_id}", "Look at it in the console.")

    table_id = context.until("network", main_table, CONSISTENT_SECONDS).value
    route = partial(ec2.create_route, RouteTableId=table_id, DestinationCidrBlock=ANYWHERE, GatewayId=gateway)
    context.call("route the builder to the internet", route)
    return vpc_id, subnet["SubnetId"]
