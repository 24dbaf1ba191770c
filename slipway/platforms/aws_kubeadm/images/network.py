"""The network of one build. It needs neither a default VPC nor the stack's own."""

from dataclasses import dataclass

from slipway.aws.api import AwsError, where
from slipway.errors import SlipwayError
from slipway.features.access import me
from slipway.firewall import ANYWHERE
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images.context import CONSISTENT_SECONDS, BuildContext
from slipway.platforms.aws_kubeadm.images.plan import BuildPlan

_SSH = 22
_PREFIX = 24


@dataclass(frozen=True)
class BuildNetwork:
    subnet_id: str
    group_id: str


def create(context: BuildContext, plan: BuildPlan) -> BuildNetwork:
    ranges = [{"CidrIp": str(cidr)} for cidr in me.resolved(context.config).access.allowed_cidrs]
    existing = context.config.network.existing
    vpc_id, subnet_id = (existing.id, plan.subnet_id) if existing and plan.subnet_id else _own(context, plan)
    group_id = context.call(
        "create the builder's security group",
        "create_security_group",
        GroupName=f"slipway-{plan.id}",
        Description="SSH to the machines of one image build",
        VpcId=vpc_id,
        TagSpecifications=plan.tagging("ssh", "security-group"),
    )["GroupId"]
    rule = {"IpProtocol": "tcp", "FromPort": _SSH, "ToPort": _SSH, "IpRanges": ranges}
    context.call("admit SSH to the builder", "authorize_security_group_ingress", GroupId=group_id, IpPermissions=[rule])
    return BuildNetwork(subnet_id, group_id)


def _own(context: BuildContext, plan: BuildPlan) -> tuple[str, str]:
    cidr = str(next(context.config.network.cidr.subnets(new_prefix=_PREFIX)))

    def make(kind: str, key: str, **arguments: str) -> str:
        operation, tagging = f"create_{kind.replace('-', '_')}", plan.tagging("network", kind)
        try:
            made = context.call(f"create the builder's {kind}", operation, TagSpecifications=tagging, **arguments)
        except AwsError as refusal:
            if refusal.code not in ("VpcLimitExceeded", "InternetGatewayLimitExceeded"):
                raise
            fix = f"Delete one, or raise the quota 'VPCs per Region'. {context.command('list')} names any that builds left."
            raise SlipwayError(f"A build needs one more {kind} than {context.api.region} has room for.", fix) from None
        return str(made[key][f"{key}Id"])

    vpc_id = make("vpc", "Vpc", CidrBlock=cidr)
    subnet_id = make("subnet", "Subnet", VpcId=vpc_id, CidrBlock=cidr, AvailabilityZone=plan.zone)
    gateway_id = make("internet-gateway", "InternetGateway")
    context.call("attach the builder's gateway", "attach_internet_gateway", InternetGatewayId=gateway_id, VpcId=vpc_id)

    def main_table() -> Observation:
        for table in context.listed("route_tables", "RouteTables", Filters=[where("vpc-id", vpc_id)]):
            return Ready(f"{vpc_id}, in {plan.zone}", table["RouteTableId"])
        return NotYet(f"EC2 lists no route table of {vpc_id}", "Look at it in the console.")

    table_id = context.until("network", main_table, CONSISTENT_SECONDS).value
    route = {"RouteTableId": table_id, "DestinationCidrBlock": ANYWHERE, "GatewayId": gateway_id}
    context.call("route the builder to the internet", "create_route", **route)
    return vpc_id, subnet_id
