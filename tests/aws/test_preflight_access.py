"""Whose the credentials are, and what they may do."""

from unittest.mock import patch

from slipway.aws.api import Account, Api
from tests.support.aws import POOL
from tests.support.aws_emulated import calls
from tests.support.aws_preflight import ACCOUNT, EVERYTHING, LIVE, account, cloud, errors, fault, found, session, state
from tests.support.localcloud.aws import REGION

__all__ = ["account", "cloud", "state"]


def test_another_account_is_the_only_problem(cloud, state):
    other, pinned = {"profile": "other-account"}, {"awsAccountId": ACCOUNT}
    (problem,) = found(credentials=other, account=pinned, dns={"baseDomain": "example.com"})
    assert (problem.check, problem.path) == ("account", "account.awsAccountId")
    assert f"for the account 210987654321, but the stack is for {ACCOUNT}" in problem.message
    assert found("zones", credentials=other, account=pinned) == []
    assert "was built in" in found("zones", state, credentials=other, **LIVE)[0].message


def test_credentials_that_do_not_work(cloud):
    unknown = found(credentials={"profile": "absent"})
    wrong = found(credentials={"access_key": "AKIAWRONG", "secret_key": "wrong"})
    assert [(it.severity, it.check) for it in unknown + wrong] == [("error", "account")] * 2
    assert ("absent" in unknown[0].message, "InvalidClientTokenId" in wrong[0].message) == (True, True)


def test_read_only_credentials_can_preview_but_not_build(cloud):
    reader = {"profile": "read-only"}
    assert {it.severity for it in found(purpose="preview", credentials=reader)} == {"warning"}
    creating, deleting = errors(found(credentials=reader))
    assert "user/read-only may not create" in creating.message
    assert ("ec2:RunInstances" in creating.message, "ec2:TerminateInstances" in deleting.message) == (True, True)


def test_a_missing_right_to_delete_stops_a_new_stack_but_not_a_live_one(cloud, state):
    fault(cloud, "aws-deny", action="ec2:Terminate*")
    (problem,) = errors(found("permissions"))
    assert problem.message.endswith("could not delete what the stack makes: ec2:TerminateInstances.")
    (problem,) = found("permissions", state, **LIVE | {"pools": {"work": POOL | {"count": 3}}})
    assert problem.severity == "warning"


def test_an_existing_identity_needs_only_pass_role(cloud):
    fault(cloud, "aws-deny", action="iam:Create*,iam:Put*,iam:Delete*")
    assert "identity.existing" in errors(found("permissions"))[0].fix
    (problem,) = found("permissions", identity={"existing": {"controlPlane": "theirs"}})
    assert (problem.severity, "create-service-linked-role" in problem.fix) == ("warning", True)


def test_an_assumed_role_is_simulated_as_its_role(cloud):
    assert found("permissions", credentials=session(cloud, EVERYTHING)) == []
    no_dns = {"Effect": "Allow", "NotAction": "route53:Create*", "Resource": "*"}
    (problem,) = errors(found("permissions", credentials=session(cloud, no_dns)))
    assert problem.message.endswith("needs: route53:CreateHostedZone.")


def test_scoped_and_conditional_policies_give_no_error(cloud):
    tagged = {"StringEquals": {"aws:RequestTag/slipway-cluster": "demo"}}
    statements = (
        {"Effect": "Allow", "NotAction": ["iam:CreateRole", "ec2:CreateVpc"], "Resource": "*"},
        {"Effect": "Allow", "Action": "iam:CreateRole", "Resource": f"arn:aws:iam::{ACCOUNT}:role/demo-*"},
        {"Effect": "Allow", "Action": "ec2:CreateVpc", "Resource": "*", "Condition": tagged},
        EVERYTHING
        | {"Effect": "Deny", "Condition": {"StringNotEquals": {"aws:RequestedRegion": [REGION, "us-east-1"]}}},
    )
    (problem,) = found("permissions", credentials=session(cloud, *statements))
    assert problem.severity == "warning"
    assert problem.message.endswith("condition: iam:CreateRole.")


def test_a_dry_run_settles_a_condition(cloud):
    elsewhere = {
        "Effect": "Deny",
        "Action": "ec2:Create*",
        "Condition": {"StringEquals": {"aws:RequestedRegion": REGION}},
    }
    (problem,) = errors(found("permissions", credentials=session(cloud, EVERYTHING, EVERYTHING | elsewhere)))
    assert "ec2:CreateVpc" in problem.message


def test_without_the_simulator_what_can_be_tried_is(cloud):
    fault(cloud, "aws-deny", action="iam:Simulate*")
    assert [it.severity for it in found("permissions")] == ["warning"]
    fault(cloud, "aws-deny", action="iam:*,ec2:AllocateAddress")
    before = cloud.cloud.inventory()
    (problem,) = errors(found("permissions"))
    assert problem.message.endswith("needs: ec2:AllocateAddress, iam:GetRole.")
    assert cloud.cloud.inventory() == before


def test_root_is_not_simulated(cloud):
    before = len(calls(cloud))
    with patch.object(Api, "account", Account(ACCOUNT, "aws", f"arn:aws:iam::{ACCOUNT}:root")):
        (problem,) = found()
    assert (problem.severity, "root user" in problem.message) == ("warning", True)
    assert "SimulatePrincipalPolicy" not in calls(cloud)[before:]


def test_an_administrators_profiles(cloud):
    cloud.profile("sound", EVERYTHING)
    cloud.profile("untrusting", EVERYTHING, trusted="lambda.amazonaws.com")
    cloud.iam.create_instance_profile(InstanceProfileName="empty")

    def said(**profiles):
        return [str(it) for it in found("account", identity={"existing": profiles}, pools={"work": POOL})]

    assert said(controlPlane="sound", worker="sound") == []
    absent, empty = said(controlPlane="absent", worker="empty")
    assert ("ec2:CreateVolume" in absent, "holds no role" in empty) == (True, True)
    assert "does not trust ec2" in said(controlPlane="untrusting")[0]
    fault(cloud, "aws-deny", action="iam:Get*")
    assert "could not run" in said(controlPlane="absent")[0]
