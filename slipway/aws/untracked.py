"""Whatever carries a cluster's tag, of the kinds that Pulumi makes. `slipway status` compares it with state."""

from collections.abc import Iterator
from dataclasses import dataclass

from slipway.aws import tags
from slipway.aws.api import Api, calling, where
from slipway.aws.credentials import AwsSettings
from slipway.aws.names import group_name
from slipway.aws.removal import cli
from slipway.aws.tags import Item
from slipway.names import CLUSTER_TAG
from slipway.runtime.state import Tagged

_GONE = ("shutting-down", "terminated", "deleting", "deleted", "failed")


@dataclass(frozen=True)
class _Kind:
    name: str
    listing: str
    collection: str
    id: str
    remove: str
    filters: str = "Filters"


_EC2 = (
    _Kind("instance", "instances", "Reservations", "InstanceId", "terminate-instances --instance-ids"),
    _Kind(
        "NAT gateway", "nat_gateways", "NatGateways", "NatGatewayId", "delete-nat-gateway --nat-gateway-id", "Filter"
    ),
    _Kind("Elastic IP address", "addresses", "Addresses", "AllocationId", "release-address --allocation-id"),
    _Kind("VPC endpoint", "vpc_endpoints", "VpcEndpoints", "VpcEndpointId", "delete-vpc-endpoints --vpc-endpoint-ids"),
    _Kind("security group", "security_groups", "SecurityGroups", "GroupId", "delete-security-group --group-id"),
    _Kind("subnet", "subnets", "Subnets", "SubnetId", "delete-subnet --subnet-id"),
    _Kind("route table", "route_tables", "RouteTables", "RouteTableId", "delete-route-table --route-table-id"),
    _Kind(
        "internet gateway",
        "internet_gateways",
        "InternetGateways",
        "InternetGatewayId",
        "delete-internet-gateway --internet-gateway-id",
    ),
    _Kind("VPC", "vpcs", "Vpcs", "VpcId", "delete-vpc --vpc-id"),
)


def tagged(settings: AwsSettings, cluster: str) -> list[Tagged]:
    """In an order in which they can be deleted. Each ID is the one that state has for the resource."""
    api = Api(settings)
    with calling(f"list what is tagged {CLUSTER_TAG}={cluster}"):
        search = _Search(api, cluster, cli(settings, api.region))
        return [*search.zones(), *search.balancing(), *search.ec2(), *search.identity()]


class _Search:
    def __init__(self, api: Api, cluster: str, aws: str) -> None:
        self._api, self._cluster, self._aws = api, cluster, aws

    def zones(self) -> Iterator[Tagged]:
        for zone in self._api.every("route53", "list_hosted_zones", "HostedZones"):
            if zone["Name"].startswith(f"{self._cluster}."):
                id = zone["Id"].rpartition("/")[2]
                found = self._api.route53.list_tags_for_resource(ResourceType="hostedzone", ResourceId=id)
                if self._has_tag(found["ResourceTagSet"]):
                    yield Tagged("DNS zone", id, zone["Name"][:-1], f"{self._aws} route53 delete-hosted-zone --id {id}")

    def balancing(self) -> Iterator[Tagged]:
        for kind, noun in (("load balancer", "LoadBalancer"), ("target group", "TargetGroup")):
            found = self._api.every("elbv2", f"describe_{kind.replace(' ', '_')}s", f"{noun}s")
            names = {item[f"{noun}Arn"]: item[f"{noun}Name"] for item in found}
            for arn, labels in tags.of_balancing(self._api, "elbv2", list(names)).items():
                if labels.get(CLUSTER_TAG) == self._cluster and not tags.from_a_controller(labels, self._cluster):
                    word = kind.replace(" ", "-")
                    yield Tagged(kind, arn, names[arn], f"{self._aws} elbv2 delete-{word} --{word}-arn {arn}")

    def ec2(self) -> Iterator[Tagged]:
        for kind in _EC2:
            for item in self._listed(kind):
                id = item[kind.id]
                remove = f"{self._aws} ec2 {kind.remove} {id}"
                for held in item.get("Attachments", []):
                    detach = f"detach-internet-gateway --internet-gateway-id {id} --vpc-id {held['VpcId']}"
                    remove = f"{self._aws} ec2 {detach} && {remove}"
                yield Tagged(kind.name, id, tags.of(item).get("Name", ""), remove)

    def identity(self) -> Iterator[Tagged]:
        """IAM lists no tags, so only what has a fitting name is asked for its own."""
        iam, prefix, aws = self._api.iam, f"{self._cluster}-", f"{self._aws} iam"
        for profile in self._api.every("iam", "list_instance_profiles", "InstanceProfiles"):
            name = profile["InstanceProfileName"]
            if name.startswith(prefix) and self._has_tag(
                iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]
            ):
                steps = [f"remove-role-from-instance-profile --role-name {it['RoleName']}" for it in profile["Roles"]]
                commands = (f"{aws} {it} --instance-profile-name {name}" for it in [*steps, "delete-instance-profile"])
                yield Tagged("instance profile", name, name, " && ".join(commands))
        for role in self._api.every("iam", "list_roles", "Roles"):
            name = role["RoleName"]
            if name.startswith(prefix) and self._has_tag(iam.list_role_tags(RoleName=name)):
                policies = iam.list_role_policies(RoleName=name)["PolicyNames"]
                attached = iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]
                steps = [f"delete-role-policy --policy-name {policy}" for policy in policies]
                steps += [*(f"detach-role-policy --policy-arn {it['PolicyArn']}" for it in attached), "delete-role"]
                yield Tagged("role", name, name, " && ".join(f"{aws} {it} --role-name {name}" for it in steps))

    def _listed(self, kind: _Kind) -> list[Item]:
        operation, ours = f"describe_{kind.listing}", {kind.filters: [where(f"tag:{CLUSTER_TAG}", self._cluster)]}
        if kind.listing == "addresses":  # It has no pages.
            return list(self._api.ec2.describe_addresses(**ours)[kind.collection])
        found = self._api.every("ec2", operation, kind.collection, **ours)
        if kind.listing == "instances":
            running = (it for each in found for it in each["Instances"] if it["State"]["Name"] not in _GONE)
            return [it for it in running if tags.EKS_CLUSTER not in tags.of(it)]
        if kind.listing == "security_groups":
            return [it for it in found if it["GroupName"].startswith(group_name(self._cluster, ""))]
        return [it for it in found if self._has_tag(it) and it.get("State", "").lower() not in _GONE]

    def _has_tag(self, item: Item) -> bool:
        return tags.of(item).get(CLUSTER_TAG) == self._cluster
