"""EKS's clusters, and who gets into them."""

from datetime import timedelta

import pytest

from localcloud.aws.eks import doorkeeper, records
from tests.support.localcloud import aws
from tests.support.localcloud.aws import refused
from tests.support.localcloud.aws_cluster import service
from tests.support.localcloud.eks import NAME, eks
from tests.support.localcloud.oci import eventually

__all__ = ["eks"]

POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKS{}Policy"
LOGGING = {"clusterLogging": [{"types": ["api", "audit"], "enabled": True}]}
LOG_GROUP = f"/aws/eks/{NAME}/cluster"


def test_a_cluster_leaves_only_the_log_group_that_it_made(eks):
    before, kms = eks.kinds(), eks.aws.client("kms")
    key = kms.create_key(Tags=[{"TagKey": "a", "TagValue": "b"}])["KeyMetadata"]["Arn"]
    encryption = [{"resources": ["secrets"], "provider": {"keyArn": key}}]
    cluster = eks.cluster(logging=LOGGING, encryptionConfig=encryption, tags={"a": "b"})
    assert (cluster["encryptionConfig"], cluster["tags"]) == (encryption, {"a": "b"})
    assert cluster["logging"]["clusterLogging"][0] == LOGGING["clusterLogging"][0]
    (record,) = eks.aws.world.zones["private"][cluster["endpoint"].removeprefix("https://").lower()]
    (attachment,) = eks.aws.world.networks[eks.aws.vpc_id]
    assert attachment.port.address == record.data
    assert [rule.peers for rule in attachment.ingress] == [("10.0.0.4/32", "10.0.1.4/32")]
    assert eks.kinds() == sorted([*before, "eks-cluster", "kms-key", "log-group", "security-group"])
    eks.api.untag_resource(resourceArn=cluster["arn"], tagKeys=["a"])
    assert eks.api.describe_cluster(name=NAME)["cluster"]["tags"] == {}
    with refused("DependencyViolation"):
        eks.aws.ec2.delete_subnet(SubnetId=eks.aws.subnets[1])
    eks.remove()
    kms.schedule_key_deletion(KeyId=key, PendingWindowInDays=7)
    assert eks.kinds() == sorted([*before, "log-group"])
    with refused("ResourceNotFoundException"):
        eks.api.describe_cluster(name=NAME)


def test_keys_are_found_by_tag_and_those_of_aws_are_not_listed(eks):
    kms, tagging = eks.aws.client("kms"), eks.aws.client("resourcegroupstaggingapi")
    assert kms.describe_key(KeyId="alias/aws/ebs")["KeyMetadata"]["KeyManager"] == "AWS"
    assert "kms-key" not in eks.kinds()
    mine, _ = (kms.create_key(Tags=[{"TagKey": "of", "TagValue": it}])["KeyMetadata"]["Arn"] for it in ("me", "you"))
    found = tagging.get_resources(ResourceTypeFilters=["kms:key"], TagFilters=[{"Key": "of", "Values": ["me"]}])
    assert [it["ResourceARN"] for it in found["ResourceTagMappingList"]] == [mine]


def test_what_a_cluster_must_have(eks):
    missing_key = [{"resources": ["secrets"], "provider": {"keyArn": "arn:aws:kms:us-west-2:1:key/none"}}]
    idle = eks.role("idle", "eks", [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}])
    for words, change in (
        ("two different AZs", {"resourcesVpcConfig": eks.network(subnetIds=eks.aws.subnets[:1])}),
        ("cannot be false", {"resourcesVpcConfig": eks.network(endpointPrivateAccess=False)}),
        ("not allowed in publicAccessCidrs", {"resourcesVpcConfig": eks.network(publicAccessCidrs=["10.0.0.0/8"])}),
        ("trusted entity", {"roleArn": eks.nodes}),
        ("policy must include", {"roleArn": idle}),
        ("unsupported Kubernetes version", {"version": "1.20"}),
        ("overlaps", {"kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.0.0.0/20"}}),
        ("keyArn", {"encryptionConfig": missing_key}),
    ):
        with refused(words):
            eks.cluster(**change)
    eks.faults.inject("aws-deny", {"action": "iam:PassRole"})
    with refused("AccessDeniedException.*iam:PassRole"):
        eks.cluster()
    eks.faults.clear()
    eks.faults.inject("aws-quota", {"name": "eks-clusters", "limit": "1", "used": "1"})
    with refused("ResourceLimitExceededException"):
        eks.cluster()
    assert [it["clusterVersion"] for it in eks.api.describe_cluster_versions()["clusterVersions"]] == ["1.34", "1.33"]


def test_one_zone_cannot_hold_a_control_plane(eks):
    ec2, api = (eks.aws.client(name, region_name="us-east-1", **eks.aws.keys) for name in ("ec2", "eks"))
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    names = {zone["ZoneId"]: zone["ZoneName"] for zone in ec2.describe_availability_zones()["AvailabilityZones"]}
    subnets = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=names[f"use1-az{n}"])["Subnet"]
        for n in (2, 3)
    ]
    network = eks.network(subnetIds=[subnet["SubnetId"] for subnet in subnets])
    with refused("UnsupportedAvailabilityZoneException"):
        api.create_cluster(name=NAME, roleArn=eks.own, resourcesVpcConfig=network)


def test_a_token_counts_only_with_an_entry_that_is_in_force(eks, monkeypatch):
    eks.cluster()
    calls, role = eks.plane.calls, eks.role("admin", "ec2")
    entry = {"clusterName": NAME, "principalArn": role}
    assert calls.authenticate(eks.token(role)) is None
    eks.faults.inject("eks-slow-access", {"seconds": "600"})
    eks.api.create_access_entry(**entry)
    assert eks.api.describe_access_entry(**entry)["accessEntry"]["principalArn"] == role
    assert calls.authenticate(eks.token(role)) is None
    eks.faults.clear()
    user = calls.authenticate(eks.token(role))
    assert user.name == "arn:aws:sts::123456789012:assumed-role/admin/me"
    assert not calls.authorize(user)
    eks.api.associate_access_policy(**entry, policyArn=POLICY.format("ClusterAdmin"), accessScope={"type": "cluster"})
    assert calls.authorize(user)
    for wrong in (eks.token(role, "other"), eks.token(role, None), eks.token(role, secret="guess"), "k8s-aws-v1.AAAA"):
        assert calls.authenticate(wrong) is None
    with refused("ResourceInUseException"):
        eks.api.create_access_entry(**entry)
    with refused("invalid principal"):
        eks.api.create_access_entry(clusterName=NAME, principalArn=f"{role}-absent")
    monkeypatch.setattr(doorkeeper, "now", lambda: records.now() + timedelta(minutes=16))
    assert calls.authenticate(eks.token(role)) is None


def test_a_policy_has_its_roles_rules_within_its_scope(eks):
    eks.cluster()
    entry = {"clusterName": NAME, "principalArn": eks.role("reader", "ec2")}
    eks.api.create_access_entry(**entry)
    scope = {"type": "namespace", "namespaces": ["team-*"]}
    eks.api.associate_access_policy(**entry, policyArn=POLICY.format("View"), accessScope=scope)
    assert eks.api.list_associated_access_policies(**entry)["associatedAccessPolicies"][0]["accessScope"] == scope
    user = eks.plane.calls.authenticate(eks.token(entry["principalArn"]))

    def may(verb, namespace):
        asked = {"verb": verb, "resource": "pods", "namespace": namespace}
        return eks.plane.calls.permit(user, {"resourceAttributes": asked})

    assert (may("get", "team-a"), may("delete", "team-a"), may("get", "kube-system")) == (True, False, False)
    eks.api.disassociate_access_policy(**entry, policyArn=POLICY.format("View"))
    assert not may("get", "team-a")


def test_entries_need_the_api_mode(eks):
    eks.cluster(accessConfig={})
    with refused("authentication mode"):
        eks.api.list_access_entries(clusterName=NAME)
    eks.api.update_cluster_config(name=NAME, accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"})
    assert eks.api.list_access_entries(clusterName=NAME)["accessEntries"] == ["arn:aws:iam::123456789012:user/operator"]


def test_a_services_balancer_is_made_with_the_clusters_role(eks):
    eks.aws.route(eks.aws.subnets[0], GatewayId=eks.aws.internet_gateway())
    eks.cluster()
    before, web = eks.kinds(), service("web")
    assert eks.plane.calls.balancers.ensure(web, []).endswith(f"{aws.REGION}.elb.amazonaws.com")
    (made,) = (it for it in eks.aws.cloud.inventory() if it["type"] == "classic-load-balancer")
    assert made["tags"][f"kubernetes.io/cluster/{NAME}"] == "owned"
    eks.plane.calls.balancers.delete(web)
    assert eks.kinds() == before
    eks.aws.iam.delete_role_policy(RoleName="own", PolicyName="own")
    with pytest.raises(OSError, match="UnauthorizedOperation"):
        eks.plane.calls.balancers.ensure(web, [])


def test_leftovers(eks):
    before, logs = eks.kinds(), eks.aws.client("logs")
    logs.create_log_group(logGroupName=LOG_GROUP, tags={"a": "b"})
    logs.put_retention_policy(logGroupName=LOG_GROUP, retentionInDays=30)
    eks.cluster(logging=LOGGING)
    (group,) = logs.describe_log_groups(logGroupNamePrefix=LOG_GROUP)["logGroups"]
    assert group["retentionInDays"] == 30
    logs.delete_log_group(logGroupName=LOG_GROUP)
    eventually(lambda: "log-group" in eks.kinds())
    assert logs.list_tags_for_resource(resourceArn=group["logGroupArn"])["tags"] == {}
    eks.group()
    eks.faults.inject("eks-leftovers", {})
    eks.remove()
    logs.delete_log_group(logGroupName=LOG_GROUP)
    assert eks.kinds() == sorted([*before, "log-group", "network-interface", "network-interface", "security-group"])
