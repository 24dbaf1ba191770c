"""The preflight against the emulated AWS. It only reads, so a module's tests share one account."""

import json

import pytest

from slipway.aws.credentials import AwsSettings
from slipway.aws.preflight import examine
from slipway.preflight.checks import Request
from slipway.runtime.state import State
from tests.support.aws import configured
from tests.support.aws_emulated import emulate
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
