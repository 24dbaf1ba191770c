"""Who may assume the stack's roles, and what they may do. The admin host's role may do nothing in AWS."""

import hashlib
from typing import Any

from slipway.aws.names import OWNED, controller_key
from slipway.aws.policy import Scope, document

CLUSTER_POLICIES = ("AmazonEKSClusterPolicy",)
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly")
_ACCESS_POLICIES = {"cluster-admin": "ClusterAdmin", "admin": "Admin", "edit": "Edit", "view": "View"}
_READ = """DescribeAvailabilityZones DescribeInstances DescribeInstanceTypes DescribeSnapshots DescribeTags
DescribeVolumes DescribeVolumesModifications DescribeVolumeStatus"""
_CREATE = "CreateSnapshot CreateVolume"
_CHANGE = "AttachVolume DeleteSnapshot DeleteVolume DetachVolume ModifyVolume"


def managed(scope: Scope, name: str) -> str:
    return f"arn:{scope.partition}:iam::aws:policy/{name}"


def access(scope: Scope, role: str) -> str:
    """The access policy that stands for one of Kubernetes' own roles."""
    return f"arn:{scope.partition}:eks::aws:cluster-access-policy/AmazonEKS{_ACCESS_POLICIES[role]}Policy"


def attachment(role: str, arn: str) -> str:
    """Its resource's name. A policy of the account's may be called like one of AWS's."""
    own = "" if ":iam::aws:" in arn else f"-{hashlib.sha256(arn.encode()).hexdigest()[:6]}"
    return f"{role}-{arn.rpartition('/')[2]}{own}"


def pod_trust(scope: Scope, namespace: str, account: str) -> str:
    """Without the conditions, any pod of any cluster in the account could be given this role."""
    cluster = f"arn:{scope.partition}:eks:{scope.region}:{scope.account_id}:cluster/{scope.cluster}"
    pod = {"eks-cluster-arn": cluster, "kubernetes-namespace": namespace, "kubernetes-service-account": account}
    return document(
        {
            "Principal": {"Service": "pods.eks.amazonaws.com"},
            "Action": ["sts:AssumeRole", "sts:TagSession"],
            "Condition": {"StringEquals": {f"aws:RequestTag/{key}": value for key, value in pod.items()}},
        }
    )


def volume_driver(scope: Scope) -> str:
    """The add-on gives its volumes the cluster's tag, and EKS gives it to the nodes."""
    tag, ec2 = controller_key(scope.cluster), f"arn:{scope.partition}:ec2:{scope.region}"
    made = [f"{ec2}:{scope.account_id}:volume/*", f"{ec2}:*:snapshot/*"]  # A snapshot's ARN has no account.
    own = [*made, f"{ec2}:{scope.account_id}:instance/*"]

    def allow(names: str, resources: list[str], key: str, value: str | list[str]) -> dict[str, Any]:
        actions = [f"ec2:{name}" for name in names.split()]
        return {"Action": actions, "Resource": resources, "Condition": {"StringEquals": {key: value}}}

    return document(
        allow(_READ, ["*"], "aws:RequestedRegion", scope.region),
        allow(_CREATE, made, f"aws:RequestTag/{tag}", OWNED),
        allow("CreateTags", made, "ec2:CreateAction", _CREATE.split()),
        allow(f"{_CREATE} {_CHANGE}", own, f"aws:ResourceTag/{tag}", OWNED),
        # For an account whose default key for EBS is its own.
        {
            "Action": ["kms:CreateGrant", "kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext"],
            "Resource": f"arn:{scope.partition}:kms:{scope.region}:*:key/*",
            "Condition": {"StringEquals": {"kms:ViaService": f"ec2.{scope.region}.amazonaws.com"}},
        },
    )
