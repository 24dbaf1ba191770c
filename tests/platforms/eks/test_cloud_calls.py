"""The preflight, the last step of a destroy and the search for strays, against the emulated AWS."""

import json
from dataclasses import replace

import pytest

from slipway.aws.contents import TeardownScope
from slipway.aws.credentials import AwsSettings
from slipway.config.check_names import CLOUD
from slipway.platforms.eks import untracked
from slipway.platforms.eks.preflight import examine
from slipway.platforms.eks.reference import ClusterRef
from slipway.platforms.eks.sweep import SweepRequest, sweep
from slipway.platforms.parse import parse
from slipway.preflight.checks import Request
from slipway.runtime.report import Report
from slipway.runtime.state import State
from tests.support.aws_preflight import ACCOUNT, EVERYTHING, account, cloud, fault, session
from tests.support.eks import POOL, keys, shipped, state_of
from tests.support.eks_preflight import SETTINGS, error, found
from tests.support.localcloud.aws import REGION

__all__ = ["account", "cloud"]
LOGS = "/aws/eks/eks/cluster"


@pytest.fixture
def logs(cloud):
    client = cloud.client("logs")
    yield client
    if client.describe_log_groups()["logGroups"]:
        client.delete_log_group(logGroupName=LOGS)


def test_a_plain_stack_passes_every_check(cloud):
    assert [it for it in found() if "extended support" not in it.message] == []


def test_a_version_that_is_not_on_offer(cloud):
    assert "does not offer 1.29 in this region.\n  Fix: Use one of: 1.33, 1.34" in error(
        "versions", kubernetes={"version": "1.29"}
    )


def test_a_zone_that_cannot_host_eks_is_skipped_or_refused(cloud):
    east = AwsSettings(region="us-east-1")
    zones = cloud.client("ec2", region_name="us-east-1", **cloud.keys).describe_availability_zones()
    names = {it["ZoneId"]: it["ZoneName"] for it in zones["AvailabilityZones"]}
    barred = names.pop("use1-az3")
    named = {"zones": [barred, min(names.values())]}
    assert f"{barred} is use1-az3, which cannot host eks" in error("zones", provider=east, network=named)
    config = parse(keys(network={"zones": len(names)}, preflight={"skip": list(CLOUD)})).config
    assert set(examine(Request(config, east, State(), "up")).plan.aws.zones.values()) == set(names.values())


@pytest.mark.parametrize(
    ("pool", "words"),
    [({"count": 0, "machine": "m99.large"}, "empty node group"), ({"machine": "t3.micro"}, "too little for a node")],
)
def test_a_machine_that_cannot_be_a_node(cloud, pool, words):
    assert words in error("machines", pools={"default": POOL, "other": POOL | pool})


def test_nodes_must_have_addresses_for_the_clusters_own_pods(cloud):
    small = {"machine": "t3a.small"}
    assert "for 4 more pods, and the cluster's own need 6" in error("machines", pools={"a": small | {"count": 1}})
    assert found("machines", pools={"a": small | {"count": 2}}) == []


@pytest.mark.parametrize(
    ("name", "limit", "words"),
    [
        ("eks-clusters", 0, "EKS clusters is too low: needed 1"),
        ("eks-node-groups", 0, "node groups in a cluster is too low: needed 1"),
        ("eks-nodes", 1, "nodes in a node group is too low: needed 2"),
    ],
)
def test_quotas(cloud, name, limit, words):
    fault(cloud, "aws-quota", name=name, limit=limit, used=0)
    assert words in error("quotas")


def test_permissions(cloud):
    denied = {"Effect": "Deny", "Action": ["eks:CreateNodegroup", "kms:CreateGrant"], "Resource": "*"}
    provider = AwsSettings(region=REGION, **session(cloud, EVERYTHING, denied))
    assert "eks:CreateNodegroup, kms:CreateGrant." in error("permissions", provider=provider)


def test_a_principal_must_exist_as_it_is_written(cloud):
    actual = cloud.iam.create_user(UserName="ada", Path="/people/")["User"]["Arn"]

    def access(arn):
        return {"allowedCidrs": ["198.51.100.0/24"], "principals": [{"arn": arn, "role": "view"}]}

    assert found("account", access=access(actual)) == []
    assert found("account", access=access("arn:aws:iam::210987654321:role/theirs")) == []
    assert f"Write {actual}." in error("account", access=access(actual.replace("people/", "")))
    assert "no role named ada" in error("account", access=access(f"arn:aws:iam::{ACCOUNT}:role/ada"))
    assert "another partition" in error("account", access=access(actual.replace(":aws:", ":aws-cn:")))


def test_names_that_are_taken(cloud, logs, monkeypatch):
    logs.create_log_group(logGroupName=LOGS)
    assert f"delete-log-group --log-group-name {LOGS}" in error("network")
    monkeypatch.setattr(ClusterRef, "itself", lambda _: {"status": "ACTIVE"})
    assert "already has an EKS cluster named eks" in error("network")


def test_what_a_killed_run_left_in_a_live_cluster(cloud, monkeypatch):
    (cluster,) = state_of(shipped()).of_type("aws:eks/cluster:Cluster")
    state = State((replace(cluster, outputs={"version": "1.34"}),))
    monkeypatch.setattr(ClusterRef, "node_group", lambda _, name: {"status": "ACTIVE"})
    assert "delete-nodegroup --nodegroup-name default-1 --cluster-name eks" in error("network", state)
    assert "no longer has the cluster" in str(found("machines", state))
    for status, words in (("CREATING", "cluster-active"), ("FAILED", "pulumi destroy")):
        monkeypatch.setattr(ClusterRef, "itself", lambda _, status=status: {"status": status})
        assert words in error("machines", state)


@pytest.mark.parametrize("whose", ["late", "older", "tagged", "retained", "a live cluster's"])
def test_only_the_log_group_that_eks_made_anew_is_swept(cloud, logs, monkeypatch, tmp_path, whose):
    monkeypatch.chdir(tmp_path)
    new_key = cloud.client("kms").create_key
    earlier = new_key()
    logs.create_log_group(logGroupName=LOGS, **({"tags": {"owner": "other"}} if whose == "tagged" else {}))
    key = (new_key() if whose == "older" else earlier)["KeyMetadata"]["KeyId"]
    if whose == "retained":
        logs.put_retention_policy(logGroupName=LOGS, retentionInDays=7)
    if whose == "a live cluster's":
        monkeypatch.setattr(ClusterRef, "itself", lambda _: {"status": "ACTIVE"})
    footprint = TeardownScope(
        settings=SETTINGS, cluster="eks", account_id=ACCOUNT, vpc_id="", owns_vpc=True, seconds=10
    )
    said = []
    sweep(SweepRequest(footprint=footprint, key_id=key), Report(said.append))
    assert bool(logs.describe_log_groups()["logGroups"]) == (whose != "late")
    assert f"{key} stays disabled" in json.dumps(said)


def test_strays_are_found_by_their_tag(cloud, logs):
    kms, tags = cloud.client("kms"), [{"TagKey": "slipway-cluster", "TagValue": "eks"}]
    live, going = (kms.create_key(Tags=tags)["KeyMetadata"]["KeyId"] for _ in range(2))
    kms.schedule_key_deletion(KeyId=going, PendingWindowInDays=7)
    logs.create_log_group(logGroupName=LOGS, tags={"slipway-cluster": "eks"})
    assert {it.id for it in untracked.tagged(SETTINGS, "eks")} == {live, LOGS}
    assert untracked.tagged(SETTINGS, "eks-2") == []
