"""Checks a world's calls against permissions/. A log has no tags and few names, so scopes are not judged."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.rehearsal import oci_calls
from tools.rehearsal.stage import CHECKOUT, Json

DOCUMENTS = CHECKOUT / "permissions"
_PLATFORMS = {"aws-kubeadm": [], "eks": ["eks-read", "eks"], "aws-okd": ["okd-read", "okd"]}
# What AWS checks beside a call's own name, as Slipway makes the call.
_TAGGED_IN_EC2 = """AllocateAddress CreateImage CreateInternetGateway CreateLaunchTemplate CreateNatGateway
CreateRouteTable CreateSecurityGroup CreateSubnet CreateVpc CreateVpcEndpoint RunInstances"""
_ELB, _LINK = "elasticloadbalancing", "iam:CreateServiceLinkedRole"
_ALSO = {
    **{f"ec2:{name}": "ec2:CreateTags" for name in _TAGGED_IN_EC2.split()},
    f"{_ELB}:CreateListener": f"{_ELB}:AddTags",
    f"{_ELB}:CreateLoadBalancer": f"{_ELB}:AddTags {_LINK} ec2:DescribeAccountAttributes ec2:GetSecurityGroupsForVpc",
    f"{_ELB}:CreateTargetGroup": f"{_ELB}:AddTags",
    "eks:CreateAccessEntry": "eks:TagResource",
    "eks:CreateAddon": "eks:TagResource eks:CreatePodIdentityAssociation iam:PassRole",
    "eks:CreateCluster": f"eks:TagResource iam:PassRole {_LINK} kms:CreateGrant kms:DescribeKey",
    "eks:CreateNodegroup": f"eks:TagResource iam:PassRole {_LINK} iam:ListAttachedRolePolicies ec2:RunInstances",
    "eks:CreatePodIdentityAssociation": "eks:TagResource iam:GetRole iam:PassRole",
    "iam:AddRoleToInstanceProfile": "iam:PassRole",
    "iam:CreateInstanceProfile": "iam:TagInstanceProfile",
    "iam:CreatePolicy": "iam:TagPolicy",
    "iam:CreateUser": "iam:TagUser",
    "iam:CreateRole": "iam:TagRole",
    "kms:CreateKey": "kms:TagResource",
    "logs:CreateLogGroup": "logs:TagResource",
    "route53:CreateHostedZone": "ec2:DescribeVpcs",
    "ssm:PutParameter": "ssm:AddTagsToResource",
}


def parts(config: Json) -> list[str]:
    """The documents that docs/permissions.md gives whoever deploys the stack with this `config:` section."""
    settings = {key.removeprefix("slipway:"): value for key, value in config.items()}
    platform, pools = settings.get("platform", "oke"), settings.get("pools", {}).values()
    existing, public = settings.get("identity", {}).get("existing"), settings.get("dns", {}).get("baseDomain")
    if platform == "oke":
        wanted = {"identity": not existing, "public-dns": public, "images": any("image" in it for it in pools)}
        return [f"oci/{name}.txt" for name in ("read", "deploy", *filter(wanted.get, wanted))]
    if platform not in _PLATFORMS:
        return []
    wanted = {
        "roles": not existing,
        "existing-roles": existing,
        "public-dns": public,
        "backups": settings.get("backup"),
        "spot": platform != "eks" and any(it.get("spot") for it in pools),
        "okd-mint": platform == "aws-okd" and settings.get("okd", {}).get("credentialsMode") != "Manual",
    }
    return [f"aws/{name}.json" for name in ("read", "deploy", *_PLATFORMS[platform], *filter(wanted.get, wanted))]


def aws_actions(documents: Iterable[str]) -> set[str]:
    statements = [it for name in documents for it in json.loads((DOCUMENTS / name).read_text())["Statement"]]
    return {action for it in statements for action in re.findall(r"[\w-]+:\w+", str(it["Action"]))}


def oci_statements(documents: Iterable[str]) -> list[str]:
    return [line for name in documents for line in (DOCUMENTS / name).read_text().splitlines()]


def operators_calls(log: Path) -> list[Json]:
    calls = map(json.loads, log.read_text().splitlines())
    return [it for it in calls if re.search(r"^ocid1\.user\.|:user/operator$", it.get("caller", ""))]


def refused(calls: Iterable[Json], documents: Sequence[str]) -> list[str]:
    """A line for each distinct call that the documents do not allow."""
    actions = aws_actions(name for name in documents if name.startswith("aws/"))
    statements = oci_statements(name for name in documents if name.startswith("oci/"))
    verdicts = (_on_aws(it, actions) if "action" in it else oci_calls.lacking(it, statements) for it in calls)
    return sorted({f"{name} needs {', '.join(lacking)}" for name, lacking in verdicts if lacking})


def _on_aws(call: Json, granted: set[str]) -> tuple[str, list[str]]:
    """The log has S3's calls by their names in policies already."""
    in_s3 = re.search(r"(^|\.)s3(-control)?(\.[\w-]+)?\.amazonaws\.com$", call["host"])
    service = "s3" if in_s3 else call["host"].partition(".")[0].replace("tagging", "tag")
    name = f"{service}:{call['action']}"
    return name, sorted({name, *_ALSO.get(name, "").split()} - granted - {"sts:GetCallerIdentity"})
