"""The product's own SDK calls, answered by the emulated AWS in this process."""

import json
from functools import cache

import boto3
import botocore.loaders
import botocore.session
import pytest

from slipway.aws import api
from tests.support.localcloud.aws import Aws, Notes

_SESSION = boto3.Session


@cache
def _loader():
    """Shared, since reading EC2's model takes longer than a whole preflight."""
    return botocore.loaders.create_loader()


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    return emulate(tmp_path, monkeypatch)


def emulate(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "false")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / ".aws/credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / ".aws/config"))
    for name in ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("localcloud.aws.access.USUAL_DELAY", 0)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    monkeypatch.setattr("localcloud.aws.forwarding.load", lambda *_: None)
    monkeypatch.setattr("localcloud.aws.health.Health._watch", lambda *_: None)  # Its thread would outlive the test.
    rig = Aws(Notes(tmp_path))

    def session(**settings):
        core = botocore.session.get_session()
        core.register_component("data_loader", _loader())
        core.register("before-send", rig.send)
        return _SESSION(botocore_session=core, **settings)

    monkeypatch.setattr(api.boto3, "Session", session)
    return rig


def calls(cloud):
    journal = cloud.world.directory / "aws-calls.jsonl"
    return [json.loads(line)["action"] for line in journal.read_text().splitlines()] if journal.exists() else []
