"""What EC2 can say of an instance that SSH does not reach."""

from collections.abc import Iterator
from dataclasses import replace
from ipaddress import IPv4Address, IPv4Network
from typing import Any, Literal

from slipway.aws.api import Api, AwsError, calling, unless_denied
from slipway.aws.credentials import AwsSettings
from slipway.aws.routes import Routes
from slipway.machines import MachineFacts

Item = dict[str, Any]
_SSH = 22
_STATES: dict[str, Literal["starting", "running", "stopped", "gone"]] = {
    "pending": "starting",
    "running": "running",
    "stopping": "stopped",
    "stopped": "stopped",
    "shutting-down": "gone",
    "terminated": "gone",
}


def facts(settings: AwsSettings, machine_id: str, source_id: str | None) -> MachineFacts:
    api = Api(settings)
    instance = _instance(api, machine_id)
    if instance is None:
        return MachineFacts("gone", f"the account {api.account.id} has no instance {machine_id} in {api.region}")
    name, subnet = instance["State"]["Name"], instance.get("SubnetId", "")
    if name != "running":
        return MachineFacts(_STATES[name], instance.get("StateReason", {}).get("Message") or name, subnet)
    found = MachineFacts("running", subnet=subnet)
    if routes := unless_denied(lambda: Routes.of(api, instance["VpcId"])):
        route = routes.default(subnet)
        found = replace(found, egress=route is not None and not route.blackhole)
    inbound = unless_denied(lambda: list(_ssh_rules(api, instance, "IpPermissions")))
    if inbound is None:
        return found
    if not any(rule.get("PrefixListIds") for rule in inbound):
        ranges = sorted({it["CidrIp"] for rule in inbound for it in rule.get("IpRanges", [])})
        found = replace(found, ssh_ranges=ranges)
    origin = _instance(api, source_id) if source_id else None
    if origin and origin["State"]["Name"] == "running":
        ends = (_lets(inbound, origin), _lets(list(_ssh_rules(api, origin, "IpPermissionsEgress")), instance))
        found = replace(found, admitted=False if False in ends else None if None in ends else True)
    return found


def console(settings: AwsSettings, machine_id: str) -> str:
    return console_of(Api(settings), machine_id)


def console_of(api: Api, instance_id: str) -> str:
    ec2 = api.ec2

    def read(*, latest: bool) -> str:
        with calling(f"read the console of {instance_id}"):
            return str(ec2.get_console_output(InstanceId=instance_id, Latest=latest).get("Output", ""))

    try:
        return read(latest=True)
    except AwsError as failure:
        if failure.code != "UnsupportedOperation":  # Only Nitro types give more than what was posted after the boot.
            raise
        return read(latest=False)


def _instance(api: Api, instance_id: str) -> Item | None:
    try:
        with calling(f"look up the instance {instance_id}"):
            reservations = api.ec2.describe_instances(InstanceIds=[instance_id])["Reservations"]
    except AwsError as failure:
        if failure.missing:
            return None
        raise
    return next((instance for reservation in reservations for instance in reservation["Instances"]), None)


def _group_ids(instance: Item) -> list[str]:
    return [group["GroupId"] for group in instance["SecurityGroups"]]


def _ssh_rules(api: Api, instance: Item, direction: str) -> Iterator[Item]:
    with calling(f"read the security groups of {instance['InstanceId']}"):
        groups = api.every("ec2", "describe_security_groups", "SecurityGroups", GroupIds=_group_ids(instance))
    for rule in (rule for group in groups for rule in group.get(direction, [])):
        protocol = rule["IpProtocol"]
        if protocol == "-1" or (protocol in ("tcp", "6") and rule["FromPort"] <= _SSH <= rule["ToPort"]):
            yield rule


def _lets(rules: list[Item], peer: Item) -> bool | None:
    """None when only a prefix list could."""
    address = IPv4Address(peer["PrivateIpAddress"])
    for rule in rules:
        by_group = any(pair.get("GroupId") in _group_ids(peer) for pair in rule.get("UserIdGroupPairs", []))
        if by_group or any(address in IPv4Network(it["CidrIp"], strict=False) for it in rule.get("IpRanges", [])):
            return True
    return None if any(rule.get("PrefixListIds") for rule in rules) else False
