"""Whether the policies that service accounts name exist. IAM would refuse them only once the run is under way."""

from collections.abc import Iterator
from functools import partial

from slipway.aws.api import AwsError, calling
from slipway.aws.preflight.survey import Survey
from slipway.config.problems import Problem, error
from slipway.platforms.eks import pod_identity
from slipway.platforms.eks.live import LiveState
from slipway.preflight.checks import Check

_NAME = "account"


def checks(survey: Survey, _: LiveState) -> Iterator[Check]:
    for name in pod_identity.accounts(survey.config):
        path = f"serviceAccounts.{name}.awsPolicies"
        for arn in pod_identity.unattached(survey.config, name, survey.request.state):
            yield Check(_NAME, path, partial(_policy, survey, path, arn))


def _policy(survey: Survey, path: str, arn: str) -> Iterator[Problem]:
    _, partition, _, _, owner, _ = arn.split(":")
    account = survey.api.account
    if partition != account.partition or owner not in ("aws", account.id):
        message = f"a role takes only AWS's policies and its own account's, and {arn} is neither."
        yield error(_NAME, path, message, f"Name one under arn:{account.partition}:iam::{account.id}:policy/.")
        return
    try:
        with calling(f"look up the policy {arn}"):
            survey.api.iam.get_policy(PolicyArn=arn)
    except AwsError as failure:
        if not failure.missing:
            raise
        yield error(_NAME, path, f"IAM has no policy {arn}.", "Create it first, or correct the ARN, its path included.")
