"""The cluster's own IAM user: its place in the graph, its policy, and the way of its key."""

import base64
import json
import re
from fnmatch import fnmatchcase

import boto3
import pytest
import yaml
from botocore.exceptions import ClientError

from slipway.aws.api import Api
from slipway.aws.policy import Scope
from slipway.errors import SlipwayError
from slipway.platforms.aws_okd import credentials, policy, root_secret, untracked
from slipway.platforms.aws_okd.spec import RootSecret
from slipway.runtime.report import SILENT
from tests.support.aws_emulated import cloud
from tests.support.okd import ADMIN, BUCKET, World
from tests.support.okd_steps import INFRA_ID, OWNED, SCOPE, USER, make, store, texts_in

__all__ = ["cloud", "store"]


def keys_of(cloud):
    return [it["AccessKeyId"] for it in cloud.iam.list_access_keys(UserName=USER)["AccessKeyMetadata"]]


def key_in(store):
    secret = yaml.safe_load(texts_in(store.get("bootstrap.ign"))["99_cloud-creds-secret.yaml"])
    return [base64.b64decode(secret["data"][it]).decode() for it in ("aws_access_key_id", "aws_secret_access_key")]


def test_the_files_hold_the_clusters_key_and_never_the_operators(cloud, store, capsys):
    made, _ = make(cloud)
    first, secret = key_in(store)
    assert [first] == keys_of(cloud) and secret not in made.model_dump_json() + "".join(capsys.readouterr())
    assert b"credentialsMode: Mint" in texts_in(store.get("bootstrap.ign"))["cluster-config.yaml"]
    make(cloud)
    assert keys_of(cloud) == key_in(store)[:1] != [first]


def test_temporary_credentials_can_install(cloud, store, monkeypatch):
    def allowing(**statement):
        return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})

    trust = allowing(Action="sts:AssumeRole", Principal={"AWS": f"arn:aws:iam::{BUCKET.account_id}:root"})
    role = cloud.iam.create_role(RoleName="sso", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    cloud.iam.put_role_policy(RoleName="sso", PolicyName="all", PolicyDocument=allowing(Action="*", Resource="*"))
    session = cloud.client("sts").assume_role(RoleArn=role, RoleSessionName="ada")["Credentials"]
    for name, field in (
        ("ACCESS_KEY_ID", "AccessKeyId"),
        ("SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("SESSION_TOKEN", "SessionToken"),
    ):
        monkeypatch.setenv(f"AWS_{name}", session[field])
    assert ":assumed-role/" in Api(BUCKET.settings).account.caller
    make(cloud)
    assert key_in(store)[:1] == keys_of(cloud)


def test_a_key_is_not_handed_on_until_aws_accepts_it(cloud, store, monkeypatch):
    monkeypatch.setattr("localcloud.aws.access.USUAL_DELAY", 3600)
    with pytest.raises(SlipwayError, match=r"(?s)does not work yet.*InvalidClientTokenId.*timeouts\.identity"):
        credentials.issue(Api(BUCKET.settings), USER, seconds=0, report=SILENT)


@pytest.fixture
def cluster(cloud, store, monkeypatch):
    """The data of its root secret, and under `calls` what kubectl was asked."""
    held = {"data": {"aws_access_key_id": base64.b64encode(b"AKIAOPERATOR").decode()}, "calls": []}

    def kubectl(_, *arguments, stdin="{}"):
        held["calls"].append(" ".join(arguments))
        for name, value in json.loads(stdin).get("stringData", {}).items():
            assert value not in held["calls"][-1]
            held["data"][name] = base64.b64encode(value.encode()).decode()

    monkeypatch.setattr(
        root_secret, "get", lambda *_: [held | {"metadata": {"resourceVersion": "1"}}] if held["data"] else []
    )
    monkeypatch.setattr(root_secret, "kubectl", kubectl)
    return held


def ensure():
    common = {"settings": BUCKET.settings, "admin": ADMIN, "infra_id": INFRA_ID, "mode": "Mint", "seconds": 60}
    root_secret.ensure(RootSecret(**common, boundary=policy.arn(SCOPE)), SILENT)


def test_a_live_cluster_gives_up_the_operators_key_once(cloud, cluster):
    minted = [f"{INFRA_ID}-{it}-x7k2p" for it in ("openshift-image-registry", "velero")]
    for name in minted:
        cloud.iam.create_user(UserName=name, Tags=[OWNED])
    ensure()
    ensure()
    assert [base64.b64decode(cluster["data"]["aws_access_key_id"]).decode()] == keys_of(cloud)
    assert [("Mint" in it, "replace" in it) for it in cluster["calls"]] == [(True, False), (False, True)]
    assert ["PermissionsBoundary" in cloud.iam.get_user(UserName=it)["User"] for it in minted] == [True, False]


def test_a_key_that_was_removed_from_the_cluster_stays_removed(cloud, cluster):
    cluster["data"] = {}
    ensure()
    assert cluster["calls"] == keys_of(cloud) == []


def test_status_finds_a_user_that_state_does_not_know(cloud, store):
    for name, cluster in (("slipway-okd-aaaaa", "okd"), ("slipway-okd-2-aaaaa", "okd-2")):
        cloud.iam.create_user(UserName=name, Tags=[{"Key": "slipway-cluster", "Value": cluster}])
    assert [it.id for it in untracked.tagged(BUCKET.settings, "okd")] == ["slipway-okd-aaaaa"]


def test_the_user_is_bounded_outlives_those_that_it_mints_and_has_no_key_in_state():
    built = World().up()
    (user,), (policy,) = built.of_type(":User"), built.of_type(":Policy")
    assert user.inputs["permissionsBoundary"] == f"arn:{policy.name}" and user.inputs["forceDestroy"]
    assert not built.of_type(":AccessKey")
    for step in ("okd-ignition-files", "okd-infra-sweep"):
        assert {user, *built.of_type(":UserPolicyAttachment")} <= built.before(built.command(step))
    assert built.command("okd-cluster-credentials") in built.before(built.command("okd-operators"))
    assert not World().up(okd={"credentialsMode": "Manual"}).of_type(":User")


@pytest.mark.parametrize("first_release", [True, False])
def test_the_preview_announces_the_swap_only_while_it_is_pending(first_release, caplog):
    world = World()
    world.first_release = first_release
    world.up(without=["cluster-credentials"])
    for is_pending in (first_release, False):
        caplog.clear()
        world.up()
        assert ("holds the AWS key that installed it" in caplog.text) == is_pending


def statements(scope=SCOPE, *, mints=True):
    text = policy.operators(scope, vpc_id=f"vpc-{'0' * 17}", worker_role=f"{'n' * 32}-worker", mints=mints)
    assert len(re.sub(r"\s", "", text)) <= 6144
    return json.loads(text)["Statement"]


def allowing(action, resource, **options):
    def matches(patterns, value):
        return any(fnmatchcase(value, it) for it in ([patterns] if isinstance(patterns, str) else patterns))

    found = [it for it in statements(**options) if matches(it["Action"], action) and matches(it["Resource"], resource)]
    return [] if any(it["Effect"] == "Deny" for it in found) else [it.get("Condition") for it in found]


def test_the_policy_fits_with_the_longest_names():
    assert statements(Scope("aws-us-gov", "1" * 12, "ap-southeast-2", "n" * 27))


def test_the_key_cannot_widen_itself_or_reach_what_is_not_the_clusters():
    iam, ec2 = f"arn:aws:iam::{SCOPE.account_id}:", f"arn:aws:ec2:{SCOPE.region}:{SCOPE.account_id}:"
    minted, bounded = f"{iam}user/{INFRA_ID}-a", {"ArnEquals": {"iam:PermissionsBoundary": policy.arn(SCOPE)}}
    assert allowing("iam:CreateUser", minted) == allowing("iam:PutUserPolicy", minted) == [bounded]
    assert allowing("iam:CreateUser", minted, mints=False) == []
    assert allowing("ec2:DeleteVolume", f"{ec2}volume/v") == [
        {"StringEquals": {f"aws:ResourceTag/{OWNED['Key']}": "owned"}}
    ]
    assert allowing("s3:GetObject", f"arn:aws:s3:::{INFRA_ID}-image-registry-x/layer") == [None]
    for action, resource in (
        ("iam:CreateAccessKey", f"{iam}user/ada"),
        ("iam:PutUserPolicy", f"{iam}user/{USER}"),
        ("iam:DeleteUserPermissionsBoundary", minted),
        ("iam:CreatePolicyVersion", policy.arn(SCOPE)),
        ("iam:PassRole", f"{iam}role/admin"),
        ("s3:GetObject", f"arn:aws:s3:::{BUCKET.name}/auth/kubeconfig"),
        ("ec2:DescribeInstanceAttribute", f"{ec2}instance/i"),
    ):
        assert allowing(action, resource) == [], action


def test_the_key_shows_its_own_boundary_and_is_held_to_it(cloud, store):
    cloud.iam.put_user_permissions_boundary(UserName=USER, PermissionsBoundary=policy.arn(SCOPE))
    everything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
    cloud.iam.put_user_policy(UserName=USER, PolicyName="all", PolicyDocument=json.dumps(everything))
    key = credentials.issue(Api(BUCKET.settings), USER, seconds=60, report=SILENT)
    iam = boto3.Session(aws_access_key_id=key.access_key, aws_secret_access_key=key.secret_key).client("iam")
    assert iam.get_user()["User"]["PermissionsBoundary"]["PermissionsBoundaryArn"] == policy.arn(SCOPE)
    with pytest.raises(ClientError, match="AccessDenied"):
        iam.delete_user_permissions_boundary(UserName=USER)
