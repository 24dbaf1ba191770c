"""What the control planes may do: the calls of the cloud controller, the volume driver and the backups.

With kubeadm no other host calls AWS, so no other has a profile.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from slipway.aws.names import OWNED, controller_key

_READ_EC2 = """DescribeAccountAttributes DescribeAvailabilityZones DescribeInstances DescribeInstanceTopology
DescribeInstanceTypes DescribeInternetGateways DescribeNetworkInterfaces DescribeRegions DescribeRouteTables
DescribeSecurityGroups DescribeSnapshots DescribeSubnets DescribeVolumes DescribeVolumesModifications
DescribeVolumeStatus DescribeVpcs"""
_READ_BALANCERS = """DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies
DescribeLoadBalancers DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth"""
_CREATE_EC2 = "CreateSecurityGroup CreateSnapshot CreateVolume"
_CREATE_BALANCERS = "CreateListener CreateLoadBalancer CreateTargetGroup"
_CHANGE_EC2 = """AttachVolume AuthorizeSecurityGroupIngress DeleteSecurityGroup DeleteSnapshot DeleteVolume DetachVolume
ModifyVolume RevokeSecurityGroupIngress"""
_CHANGE_BALANCERS = """AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
CreateListener CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer
DeleteLoadBalancerListeners DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets
DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes
RegisterInstancesWithLoadBalancer RegisterTargets SetLoadBalancerPoliciesForBackendServer
SetLoadBalancerPoliciesOfListener SetSecurityGroups"""
_USE_KEYS = "Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo"
_ELB = "elasticloadbalancing"


@dataclass(frozen=True)
class Scope:
    partition: str
    account_id: str
    region: str
    cluster: str


def document(*statements: dict[str, Any]) -> str:
    """A statement allows, unless it names its own effect."""
    complete = [it if "Effect" in it else {"Effect": "Allow", **it} for it in statements]
    return json.dumps({"Version": "2012-10-17", "Statement": complete})


def trust(service: str = "ec2") -> str:
    return document({"Principal": {"Service": f"{service}.amazonaws.com"}, "Action": "sts:AssumeRole"})


def control_plane(scope: Scope, vpc_id: str = "*") -> str:
    return document(*_statements(scope, vpc_id))


def backups(scope: Scope, bucket: str, prefix: str) -> str:
    """Reading is for the check of each upload, and deleting for retention."""
    arn = f"arn:{scope.partition}:s3:::{bucket}"
    return document(
        _allow("ListBackups", ["s3:ListBucket"], [arn], {"s3:prefix": prefix}),
        _allow("KeepBackups", _actions("s3", "DeleteObject GetObject PutObject"), [f"{arn}/{prefix}*"], {}),
    )


def instructions(profile: str, scope: Scope) -> str:
    return f"""Ask an administrator to give the instance profile {profile} a role with this trust policy:
  {trust()}
and with these permissions:
  {control_plane(scope)}
You need iam:PassRole on that role. A worker's profile needs no permission."""


def _statements(scope: Scope, vpc_id: str) -> Iterator[dict[str, Any]]:
    def ec2(*resources: str) -> list[str]:
        # A snapshot's ARN has no account.
        accounts = ("*" if it.startswith("snapshot/") else scope.account_id for it in resources)
        return [
            f"arn:{scope.partition}:ec2:{scope.region}:{who}:{it}" for who, it in zip(accounts, resources, strict=True)
        ]

    tag = controller_key(scope.cluster)
    is_ours, will_be_ours = {f"aws:ResourceTag/{tag}": OWNED}, {f"aws:RequestTag/{tag}": OWNED}
    balancers = [f"arn:{scope.partition}:{_ELB}:{scope.region}:{scope.account_id}:*"]
    made = ec2("security-group/*", "snapshot/*", "volume/*")

    # Describe calls take no resource.
    reads = _actions("ec2", _READ_EC2) + _actions(_ELB, _READ_BALANCERS)
    yield _allow("Read", reads, ["*"], {"aws:RequestedRegion": scope.region})
    yield _allow("Create", _actions("ec2", _CREATE_EC2), made, will_be_ours)
    yield _allow("CreateGroupsInVpc", ["ec2:CreateSecurityGroup"], ec2(f"vpc/{vpc_id}"), {})
    yield _allow("CreateFromOwn", ["ec2:CreateSnapshot", "ec2:CreateVolume"], ec2("snapshot/*", "volume/*"), is_ours)
    # Only while creating: a tag on something that exists would make it this cluster's.
    yield _allow("TagNew", ["ec2:CreateTags"], made, {"ec2:CreateAction": _CREATE_EC2.split()})
    yield _allow("ChangeOwn", _actions("ec2", _CHANGE_EC2), [*made, *ec2("instance/*")], is_ours)
    yield _allow("CreateBalancers", _actions(_ELB, _CREATE_BALANCERS), balancers, will_be_ours)
    yield _allow("TagNewBalancers", [f"{_ELB}:AddTags"], balancers, {f"{_ELB}:CreateAction": _CREATE_BALANCERS.split()})
    yield _allow("ChangeOwnBalancers", _actions(_ELB, _CHANGE_BALANCERS), balancers, is_ours)
    service = {"iam:AWSServiceName": f"{_ELB}.amazonaws.com"}
    yield _allow("FirstBalancer", ["iam:CreateServiceLinkedRole"], ["*"], service)
    # For an account with a default key for EBS of its own choice. EC2 uses it only for the volumes allowed above.
    keys = [f"arn:{scope.partition}:kms:{scope.region}:*:key/*"]
    by_ec2 = {"kms:ViaService": f"ec2.{scope.region}.amazonaws.com"}  # The same suffix in every partition.
    yield _allow("UseDiskKeys", _actions("kms", _USE_KEYS), keys, by_ec2)
    grant = _allow("GrantDiskKeys", ["kms:CreateGrant"], keys, by_ec2)
    yield grant | {"Condition": grant["Condition"] | {"Bool": {"kms:GrantIsForAWSResource": "true"}}}


def _actions(service: str, names: str) -> list[str]:
    return [f"{service}:{name}" for name in names.split()]


def _allow(name: str, actions: list[str], resources: list[str], equal: dict[str, Any]) -> dict[str, Any]:
    condition = {"Condition": {"StringEquals": equal}} if equal else {}
    return {"Sid": name, "Effect": "Allow", "Action": actions, "Resource": resources, **condition}
