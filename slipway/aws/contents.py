"""One look at what is in the stack's VPC, whoever made it. Each kind is asked for once, and only if it is needed."""

from dataclasses import dataclass
from functools import cached_property

from slipway.aws import tags
from slipway.aws.api import Api, calling, where
from slipway.aws.footprint import TeardownScope
from slipway.aws.names import group_name
from slipway.aws.removal import cli
from slipway.aws.tags import Item
from slipway.names import CLUSTER_TAG


@dataclass(frozen=True)
class LoadBalancer:
    service: str  # elb for a classic one, else elbv2.
    id: str  # Its name or its ARN, whichever that service takes.
    name: str
    host: str
    groups: list[str]
    tags: dict[str, str]

    @property
    def signature(self) -> str:
        """The description of its network interfaces."""
        return f"ELB {self.id.partition(':loadbalancer/')[2] or self.name}"


class Contents:
    def __init__(self, api: Api, footprint: TeardownScope) -> None:
        self.api, self.footprint, self.cli = api, footprint, cli(footprint.settings, api.region)

    @cached_property
    def balancers(self) -> list[LoadBalancer]:
        found = []
        with calling("list load balancers"):
            for service, collection, key in (
                ("elb", "LoadBalancerDescriptions", "LoadBalancerName"),
                ("elbv2", "LoadBalancers", "LoadBalancerArn"),
            ):
                inside = {it[key]: it for it in self._inside(service, "describe_load_balancers", collection)}
                for id, labels in tags.of_balancing(self.api, service, list(inside)).items():
                    name, host, groups = (
                        inside[id].get(it) for it in ("LoadBalancerName", "DNSName", "SecurityGroups")
                    )
                    found.append(LoadBalancer(service, id, name or id, host or "", groups or [], labels))
        return found

    @cached_property
    def target_groups(self) -> list[Item]:
        """Only those that are provably the cluster's: no other is in anything's way."""
        with calling("list target groups"):
            inside = self._inside("elbv2", "describe_target_groups", "TargetGroups")
            labels = tags.of_balancing(self.api, "elbv2", [it["TargetGroupArn"] for it in inside])
        return [it for it in inside if self.is_ours(it["TargetGroupName"], labels[it["TargetGroupArn"]])]

    @cached_property
    def instances(self) -> dict[str, Item]:
        return {it["InstanceId"]: it for each in self.listed("instances", "Reservations") for it in each["Instances"]}

    @cached_property
    def interfaces(self) -> list[Item]:
        return self.listed("network_interfaces", "NetworkInterfaces")

    @cached_property
    def lingering(self) -> list[Item]:
        """AWS stops listing a deleted balancer at once, but its interfaces hold their subnets and groups for longer."""
        held = [it for it in self.interfaces if it.get("RequesterManaged") and it.get("Description", "")[:4] == "ELB "]
        return [it for it in held if all(it["Description"] != balancer.signature for balancer in self.balancers)]

    @cached_property
    def groups(self) -> dict[str, Item]:
        return {group["GroupId"]: group for group in self.listed("security_groups", "SecurityGroups")}

    @cached_property
    def stack_groups(self) -> set[str]:
        """Those that Pulumi deletes. The nodes' have the controller's tag too."""
        prefix = group_name(self.footprint.cluster, "")
        return {id for id, it in self.groups.items() if it["GroupName"].startswith(prefix) and self.has_stack_tag(it)}

    @cached_property
    def cluster_groups(self) -> set[str]:
        """Those that the cluster made for itself."""
        made = (id for id, it in self.groups.items() if it["GroupName"] != "default" and self.is_clusters(tags.of(it)))
        return set(made) - self.stack_groups

    @cached_property
    def our_groups(self) -> set[str]:
        return self.stack_groups | self.cluster_groups

    @cached_property
    def references(self) -> list[Item]:
        """The rules by which one group holds on to another that is ours."""
        holders = [
            id
            for id, group in self.groups.items()
            for rule in group.get("IpPermissions", []) + group.get("IpPermissionsEgress", [])
            if any(peer.get("GroupId") in self.our_groups - {id} for peer in rule.get("UserIdGroupPairs", []))
        ]
        if not holders:
            return []
        with calling("list security group rules"):
            held_by = [where("group-id", *sorted(set(holders)))]
            rules = self.api.every("ec2", "describe_security_group_rules", "SecurityGroupRules", Filters=held_by)
        return [rule for rule in rules if named_by(rule) in self.our_groups - {rule["GroupId"]}]

    def listed(self, kind: str, collection: str) -> list[Item]:
        inside = {"Filter" if kind == "nat_gateways" else "Filters": [where("vpc-id", self.footprint.vpc_id)]}
        with calling(f"list {kind.replace('_', ' ')}"):
            return self.api.every("ec2", f"describe_{kind}", collection, **inside)

    def has_stack_tag(self, item: Item) -> bool:
        return tags.of(item).get(CLUSTER_TAG) == self.footprint.cluster

    def is_clusters(self, labels: dict[str, str]) -> bool:
        return tags.from_a_controller(labels, self.footprint.tagged_as)

    def is_ours(self, name: str, labels: dict[str, str]) -> bool:
        """Of a balancer or a target group: the cluster's, or the stack's even if a killed `up` never recorded it."""
        is_stacks = labels.get(CLUSTER_TAG) == self.footprint.cluster and name.endswith(self.footprint.name_ending)
        return is_stacks or self.is_clusters(labels)

    def is_our_interface(self, interface: Item) -> bool:
        """The VPC CNI names the cluster only if it is told to, but always gives its interfaces their node's groups."""
        labels = tags.of(interface)
        if interface.get("RequesterManaged"):
            return False
        if tags.CNI_INSTANCE in labels and tags.CNI_CLUSTER not in labels:
            return bool(groups_of(interface)) and groups_of(interface) <= self.stack_groups
        return self.is_clusters(labels)

    def _inside(self, service: str, operation: str, collection: str) -> list[Item]:
        found = self.api.every(service, operation, collection)
        return [it for it in found if self.footprint.vpc_id in (it.get("VpcId"), it.get("VPCId"))]


def groups_of(interface: Item) -> set[str]:
    return {group["GroupId"] for group in interface.get("Groups", [])}


def named_by(rule: Item) -> str:
    return str(rule.get("ReferencedGroupInfo", {}).get("GroupId", ""))
