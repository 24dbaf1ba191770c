"""The network of one build. It needs neither a default VPC nor the stack's own."""

from dataclasses import dataclass

from slipway.aws.api import AwsError, where
from slipway.errors import SlipwayError
from slipway.features.access import me
from slipway.firewall import ANYWHERE
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images.context import CONSISTENT_SECONDS, Workshop
from slipway.platforms.aws_kubeadm.images.plan import Recipe

_SSH = 22
_PREFIX = 24


@dataclass(frozen=True)
class Berth:
    subnet_id: str
    group_id: str


def create(shop: Workshop, recipe: Recipe) -> Berth:
    ranges = [{"CidrIp": str(cidr)} for cidr in me.resolved(shop.config).access.allowed_cidrs]
    existing = shop.config.network.existing
    vpc_id, subnet_id = (existing.id, recipe.subnet_id) if existing and recipe.subnet_id else _own(shop, recipe)
    group_id = shop.call(
        "create the builder's security group",
        "create_security_group",
        GroupName=f"slipway-{recipe.id}",
        Description="SSH to the machines of one image build",
        VpcId=vpc_id,
        TagSpecifications=recipe.tagging("ssh", "security-group"),
    )["GroupId"]
    rule = {"IpProtocol": "tcp", "FromPort": _SSH, "ToPort": _SSH, "IpRanges": ranges}
    shop.call("admit SSH to the builder", "authorize_security_group_ingress", GroupId=group_id, IpPermissions=[rule])
    return Berth(subnet_id, group_id)


def _own(shop: Workshop, recipe: Recipe) -> tuple[str, str]:
    cidr = str(next(shop.config.network.cidr.subnets(new_prefix=_PREFIX)))

    def make(kind: str, key: str, **arguments: str) -> str:
        operation, tagging = f"create_{kind.replace('-', '_')}", recipe.tagging("network", kind)
        try:
            made = shop.call(f"create the builder's {kind}", operation, TagSpecifications=tagging, **arguments)
        except AwsError as refusal:
            if refusal.code not in ("VpcLimitExceeded", "InternetGatewayLimitExceeded"):
                raise
            fix = (
                f"Delete one, or raise the quota 'VPCs per Region'. {shop.command('list')} names any that builds left."
            )
            raise SlipwayError(f"A build needs one more {kind} than {shop.api.region} has room for.", fix) from None
        return str(made[key][f"{key}Id"])

    vpc_id = make("vpc", "Vpc", CidrBlock=cidr)
    subnet_id = make("subnet", "Subnet", VpcId=vpc_id, CidrBlock=cidr, AvailabilityZone=recipe.zone)
    gateway_id = make("internet-gateway", "InternetGateway")
    shop.call("attach the builder's gateway", "attach_internet_gateway", InternetGatewayId=gateway_id, VpcId=vpc_id)

    def main_table() -> Observation:
        for table in shop.listed("route_tables", "RouteTables", Filters=[where("vpc-id", vpc_id)]):
            return Ready(f"{vpc_id}, in {recipe.zone}", table["RouteTableId"])
        return NotYet(f"EC2 lists no route table of {vpc_id}", "Look at it in the console.")

    table_id = shop.until("network", main_table, CONSISTENT_SECONDS).value
    route = {"RouteTableId": table_id, "DestinationCidrBlock": ANYWHERE, "GatewayId": gateway_id}
    shop.call("route the builder to the internet", "create_route", **route)
    return vpc_id, subnet_id
