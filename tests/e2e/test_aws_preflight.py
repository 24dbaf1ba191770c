"""Preflight on AWS, through the CLI and Pulumi. No cluster is built."""

import json

import pytest

from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e

UNSHARED = "ami-0bad0000000000001"


@pytest.fixture(scope="module")
def world():
    with staged("aws-dev") as stage:
        with stage.editing_config() as config:
            config["slipway:network"] |= {"zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "nat": "perZone"}
            config["slipway:controlPlane"]["count"] = 1
            config["slipway:dns"] = {"baseDomain": "example.com"}
            config["slipway:account"] = {"awsAccountId": "123456789012"}
        yield stage


@pytest.fixture
def stage(world):
    before = world.config
    yield world
    world.localcloud("fault", "--clear")
    with world.editing_config() as config:
        config.clear()
        config.update(before)


def check(stage, *flags):
    result = stage.slipway("check", "--online", "--json", *flags, check=False)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return report["problems"]


def errors(problems):
    return {problem["check"]: problem["message"] for problem in problems if problem["severity"] == "error"}


def test_every_fault_is_named_at_once_and_nothing_is_created(stage):
    stage.localcloud("fault", "aws-quota", "name=elastic-ips", "limit=5", "used=3")
    stage.localcloud("fault", "aws-deny", "action=ec2:DeleteNatGateway")
    stage.localcloud("fault", "aws-zone-lacks", "zone=us-west-2c", "machine=m6i.large")
    with stage.editing_config() as config:
        config["slipway:controlPlane"]["image"] = UNSHARED
    found = errors(check(stage))
    assert found.keys() == {"quotas", "permissions", "zones", "images"}
    assert "needed 3, used 3, limit 5" in found["quotas"]
    refused = stage.up("--skip-preview", check=False)
    assert refused.returncode
    assert all(message in refused.stdout for message in found.values())
    assert "Traceback" not in refused.stdout
    assert stage.inventory() == []
    assert not errors(check(stage, "--skip", ",".join(found)))


def test_a_denied_quota_read_only_warns(stage):
    stage.localcloud("fault", "aws-deny", "action=servicequotas:*")
    problems = check(stage)
    assert not errors(problems)
    assert [it["severity"] for it in problems if it["check"] == "quotas"] == ["warning"]


def test_another_account_is_refused(stage):
    with stage.editing_config() as config:
        config["aws:profile"] = "other-account"
    assert errors(check(stage)).keys() == {"account"}


def test_a_preview_needs_only_read_only_credentials(stage):
    with stage.editing_config() as config:
        config["aws:profile"] = "read-only"
    preview = stage.pulumi("preview").stdout
    assert "may not create what the stack needs" in preview
    assert "aws:ec2:Instance" in preview
    assert stage.inventory() == []


def test_the_graph_of_a_stack_that_is_not_built_comes_from_a_preview(stage):
    assert '{{"bastion-ssh"}}' in stage.slipway("graph").stdout
    assert stage.inventory() == []
