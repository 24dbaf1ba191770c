"""The preflight against the emulated AWS. It only reads, so a module's tests share one account."""

import itertools
import json
from functools import cache

import pytest

from slipway.aws.credentials import AwsSettings
from slipway.platforms.aws_kubeadm.preflight import examine
from slipway.preflight.checks import Request
from slipway.runtime.state import State
from tests.support import graph
from tests.support.aws import POOL, configured, keys
from tests.support.aws_emulated import emulate
from tests.support.aws_kubeadm import Mocks
from tests.support.localcloud.aws import REGION


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield emulate(tmp_path_factory.mktemp("aws"), monkeypatch)


@pytest.fixture
def cloud(account):
    yield account
    account.world.faults.clear()


def fault(cloud, kind, **settings):
    cloud.world.faults.inject(kind, {key: str(value) for key, value in settings.items()})


def found(only=None, state=None, purpose="up", credentials=None, **settings):
    """The problems. With `only`, the other checks are skipped, which is quicker."""
    if only:
        names = ("account", "permissions", "quotas", "zones", "machines", "images", "network")
        settings["preflight"] = {"skip": [name for name in names if name != only]}
    provider = AwsSettings(region=REGION, **credentials or {})
    return examine(Request(configured(**settings), provider, state or State(), purpose)).problems


def errors(problems):
    return [problem for problem in problems if problem.severity == "error"]


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


LIVE = {"network": {"nat": "perZone"}, "pools": {"work": POOL}}


@cache
def live():
    return graph.build(keys(**LIVE) | {"aws:region": REGION}, Mocks()).as_state()


@pytest.fixture
def state(cloud):
    return live()


ACCOUNT = "123456789012"
EVERYTHING = {"Effect": "Allow", "Action": "*", "Resource": "*"}
_NUMBERS = itertools.count()


def session(cloud, *statements):
    """Credentials of a role with a path, as IAM Identity Center makes them."""
    name = f"person-{next(_NUMBERS)}"
    trust = policy(
        {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}, "Action": "sts:AssumeRole"}
    )
    role = cloud.iam.create_role(RoleName=name, Path="/aws-reserved/sso/", AssumeRolePolicyDocument=trust)["Role"]
    managed = cloud.iam.create_policy(PolicyName=name, PolicyDocument=policy(*statements))["Policy"]
    cloud.iam.attach_role_policy(RoleName=name, PolicyArn=managed["Arn"])
    keys = cloud.client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="me")["Credentials"]
    return {"access_key": keys["AccessKeyId"], "secret_key": keys["SecretAccessKey"], "token": keys["SessionToken"]}
