"""How much of each quota the account uses, by the services' own listings."""

import re
from collections import Counter
from typing import Any

from slipway.aws.api import Api, where

_TYPES_PER_CALL = 100
# By the letters before a type's generation: the family's name, its on-demand quota and its spot quota.
_STANDARD = ("standard", "L-1216C47A", "L-34B43A08")
_FAMILIES = {
    "dl": ("DL", "L-6E869C2A", "L-85EED4F7"),
    "f": ("F", "L-74FC7D96", "L-88CF9481"),
    **dict.fromkeys(("g", "gr", "vt"), ("G and VT", "L-DB2E81BA", "L-3819A6DF")),
    "hpc": ("HPC", "L-F7808C92", ""),
    "inf": ("Inf", "L-1945791B", "L-B5D1601B"),
    "p": ("P", "L-417A185B", "L-7212CCBC"),
    "trn": ("Trn", "L-2C3B7624", "L-6B0D517C"),
    "u": ("high-memory", "L-43DA4232", ""),
    "x": ("X", "L-7295265B", "L-E3A00192"),
    **dict.fromkeys(("a", "c", "d", "h", "i", "im", "is", "m", "r", "t", "z"), _STANDARD),
}


def vcpu_quota(machine: str, *, spot: bool) -> tuple[str, str] | None:
    """Its title and code. None for a family that has none, or is newer than this table."""
    family, on_demand, for_spot = _FAMILIES.get(re.split(r"[^a-z]", machine)[0], ("", "", ""))
    code = for_spot if spot else on_demand
    return (f"{'spot' if spot else 'on-demand'} vCPUs of {family} instances", code) if code else None


def vcpus(api: Api, quota: tuple[str, str]) -> int:
    running = [where("instance-state-name", "pending", "running")]
    types = Counter(
        it["InstanceType"]
        for reservation in api.every("ec2", "describe_instances", "Reservations", Filters=running)
        for it in reservation["Instances"]
        if it.get("Placement", {}).get("Tenancy") != "host"
        and it.get("InstanceLifecycle") in (None, "spot")
        and vcpu_quota(it["InstanceType"], spot=it.get("InstanceLifecycle") == "spot") == quota
    )
    names = sorted(types)
    return sum(
        types[it["InstanceType"]] * it["VCpuInfo"]["DefaultVCpus"]
        for start in range(0, len(names), _TYPES_PER_CALL)
        for it in _ec2(api, "instance_types", InstanceTypes=names[start : start + _TYPES_PER_CALL])
    )


def addresses(api: Api) -> int:
    """Those that a service manages, and those from a range that the account brought, do not count."""
    found = api.ec2.describe_addresses()["Addresses"]
    return sum(not it.get("ServiceManaged") and it.get("PublicIpv4Pool", "amazon") == "amazon" for it in found)


def owned(api: Api, kind: str) -> int:
    """What is shared with the account counts against its owner."""
    return sum(it.get("OwnerId", api.account.id) == api.account.id for it in _ec2(api, kind))


def nat_gateways(api: Api, zone: str) -> int:
    found = _ec2(api, "nat_gateways", Filter=[where("state", "pending", "available", "deleting")])
    subnets = _ec2(api, "subnets", Filters=[where("availability-zone", zone)]) if found else []
    return sum(it.get("SubnetId") in {subnet["SubnetId"] for subnet in subnets} for it in found)


def gateway_endpoints(api: Api) -> int:
    found = _ec2(api, "vpc_endpoints")
    return sum(it["VpcEndpointType"] == "Gateway" and it["State"].lower() != "deleted" for it in found)


def gp3_gib(api: Api) -> int:
    return sum(it["Size"] for it in _ec2(api, "volumes", Filters=[where("volume-type", "gp3")]))


def network_balancers(api: Api) -> int:
    return sum(it["Type"] == "network" for it in api.every("elbv2", "describe_load_balancers", "LoadBalancers"))


def target_groups(api: Api) -> int:
    return len(api.every("elbv2", "describe_target_groups", "TargetGroups"))


def _ec2(api: Api, kind: str, **arguments: Any) -> list[dict[str, Any]]:
    return api.every("ec2", f"describe_{kind}", kind.title().replace("_", ""), **arguments)
