"""The VPC: a public and a private subnet in each zone, NAT, and an S3 endpoint. Or one that exists, untouched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network

import pulumi
from pulumi_aws import ec2

from slipway.aws import subnets
from slipway.aws.existing import ExistingVpc
from slipway.aws.names import OWNED, controller_key
from slipway.components.base import Component
from slipway.components.steps import marker
from slipway.firewall import ANYWHERE


@dataclass(frozen=True)
class Network:
    """Where things go, whoever made it."""

    vpc_id: pulumi.Output[str]
    public: Mapping[str, pulumi.Input[str]]  # Subnets by zone.
    private: Mapping[str, pulumi.Input[str]]
    nat: Mapping[str, pulumi.Input[str]]  # The range of each NAT address, by its name in firewall rules.
    resources: Sequence[pulumi.Resource] = ()  # Depend on these to come after every route.
    # Load balancers depend on these instead, so they are created in parallel with NAT and still deleted before it.
    dependencies: Sequence[pulumi.Resource] = ()

    @staticmethod
    def of(borrowed: ExistingVpc) -> "Network":
        nat = {f"{address}/32": f"{address}/32" for address in borrowed.nat_addresses}
        return Network(pulumi.Output.from_input(borrowed.vpc_id), borrowed.public, borrowed.private, nat)


@dataclass(frozen=True)
class VpcArgs:
    cluster_id: pulumi.Input[str]
    subnet_ownership: str
    region: str
    cidr: IPv4Network
    zones: Mapping[int, str]
    nat_per_zone: bool
    tags: Mapping[str, str]
    protect: bool


class Vpc(Component):
    def __init__(self, name: str, args: VpcArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("aws:Vpc", name, opts)
        self._args = args
        self._vpc = vpc = ec2.Vpc(
            name,
            cidr_block=str(args.cidr),
            enable_dns_support=True,
            enable_dns_hostnames=True,
            tags=self._tags(name),
            opts=self.child(protect=args.protect),
        )
        internet = ec2.InternetGateway(name, vpc_id=vpc.id, tags=self._tags(name), opts=self.child())
        public_table, route = self._table(f"{name}-public", gateway_id=internet.id)
        routing = [route]
        public: dict[str, pulumi.Input[str]] = {}
        private: dict[str, pulumi.Input[str]] = {}
        nat: dict[str, pulumi.Input[str]] = {}
        gateways: list[ec2.NatGateway] = []
        private_tables = []
        for slot, zone in args.zones.items():
            cidr = subnets.public(args.cidr, slot)
            public[zone], routed = self._subnet(f"{name}-public-{slot}", zone, cidr, "elb", public_table)
            if args.nat_per_zone or not gateways:
                gateway, address = self._nat(f"{name}-nat-{slot}", public[zone], [internet, routed])
                gateways.append(gateway)
                nat[f"nat-{slot}"] = pulumi.Output.concat(address, "/32")
            # A table for each zone even with one gateway, so that `nat` can change without moving a subnet.
            table, _ = self._table(f"{name}-private-{slot}", nat_gateway_id=gateways[-1].id)
            private_tables.append(table)
            cidr = subnets.private(args.cidr, slot)
            private[zone], tied = self._subnet(f"{name}-private-{slot}", zone, cidr, "internal-elb", table)
            routing += [routed, tied]
        # Image layers mostly come from S3, and this keeps them off the NAT gateway's bill.
        ec2.VpcEndpoint(
            f"{name}-s3",
            vpc_id=vpc.id,
            service_name=f"com.amazonaws.{args.region}.s3",
            vpc_endpoint_type="Gateway",
            route_table_ids=[table.id for table in private_tables],
            tags=self._tags(f"{name}-s3"),
            opts=self.child(),
        )
        # Pulumi deletes the longest chain of dependencies first. These empty steps make this chain as long as NAT's.
        for level in ("gateways", "routes"):
            routing = [marker(f"{name}-level-with-{level}", self.after(*routing))]
        self.network = Network(vpc.id, public, private, nat, [self], routing)
        self.register_outputs({"vpcId": vpc.id})

    def _tags(self, name: str) -> dict[str, str]:
        return {**self._args.tags, "Name": name}

    def _table(
        self, name: str, gateway_id: pulumi.Input[str] | None = None, nat_gateway_id: pulumi.Input[str] | None = None
    ) -> tuple[ec2.RouteTable, pulumi.Resource]:
        """The route is a resource of its own, so that routes which others add, as for peering, are left alone."""
        table = ec2.RouteTable(name, vpc_id=self._vpc.id, tags=self._tags(name), opts=self.child())
        route = ec2.Route(
            name,
            route_table_id=table.id,
            destination_cidr_block=ANYWHERE,
            gateway_id=gateway_id,
            nat_gateway_id=nat_gateway_id,
            opts=self.child(),
        )
        return table, route

    def _subnet(
        self, name: str, zone: str, cidr: IPv4Network, balancers: str, table: ec2.RouteTable
    ) -> tuple[pulumi.Output[str], pulumi.Resource]:
        tags = self._tags(name) | {f"kubernetes.io/role/{balancers}": "1"}
        subnet = ec2.Subnet(
            name,
            vpc_id=self._vpc.id,
            availability_zone=zone,
            cidr_block=str(cidr),
            tags=for_controllers(tags, self._args.cluster_id, self._args.subnet_ownership),
            opts=self.child(),
        )
        routed = ec2.RouteTableAssociation(name, subnet_id=subnet.id, route_table_id=table.id, opts=self.child())
        return subnet.id, routed

    def _nat(
        self, name: str, subnet_id: pulumi.Input[str], after: list[pulumi.Resource]
    ) -> tuple[ec2.NatGateway, pulumi.Output[str]]:
        address = ec2.Eip(name, domain="vpc", tags=self._tags(name), opts=self.child())
        gateway = ec2.NatGateway(
            name,
            allocation_id=address.id,
            subnet_id=subnet_id,
            tags=self._tags(name),
            opts=self.after(*after),
        )
        return gateway, address.public_ip


def for_controllers(
    tags: Mapping[str, str], cluster_id: pulumi.Input[str] | None, ownership: str = OWNED
) -> pulumi.Input[Mapping[str, str]]:
    if cluster_id is None:
        return tags
    return pulumi.Output.from_input(cluster_id).apply(lambda known: {**tags, controller_key(known): ownership})
