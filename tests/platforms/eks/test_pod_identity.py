"""Preflight of pod identity, against the emulated AWS."""

import json

from slipway.aws.credentials import AwsSettings
from tests.support.aws_preflight import EVERYTHING, account, cloud, session
from tests.support.eks_preflight import error, found
from tests.support.localcloud.aws import REGION

__all__ = ["account", "cloud"]


def holding(arn):
    return {"serviceAccounts": {"reports": {"namespace": "apps", "awsPolicies": arn}}}


def test_a_policy_must_exist_and_the_credentials_must_be_able_to_attach_it(cloud):
    document = json.dumps({"Version": "2012-10-17", "Statement": [EVERYTHING]})
    arn = cloud.iam.create_policy(PolicyName="reports", PolicyDocument=document)["Policy"]["Arn"]
    assert found("account", **holding(arn)) == []
    assert "IAM has no policy" in error("account", **holding(f"{arn}-typo"))
    assert "is neither" in error("account", **holding("arn:aws:iam::210987654321:policy/theirs"))
    denied = {"Effect": "Deny", "Action": "iam:AttachRolePolicy", "Resource": "*"}
    provider = AwsSettings(region=REGION, **session(cloud, EVERYTHING, denied))
    assert "iam:AttachRolePolicy" in error("permissions", provider=provider, **holding(arn))
