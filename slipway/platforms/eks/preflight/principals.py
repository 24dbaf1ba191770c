"""Whether the principals exist as they are written. EKS would refuse them only once the cluster is there."""

from collections.abc import Iterator
from functools import partial

from slipway.aws.api import AwsError, calling
from slipway.aws.preflight.survey import Survey
from slipway.config.problems import Problem, error
from slipway.platforms.eks.live import LiveState
from slipway.preflight.checks import Check

_NAME, _PATH = "account", "access.principals"


def checks(survey: Survey, built: LiveState) -> Iterator[Check]:
    for arn in sorted({it.arn for it in survey.config.access.principals} - built.principals):
        yield Check(_NAME, _PATH, partial(_principal, survey, arn))


def _principal(survey: Survey, arn: str) -> Iterator[Problem]:
    _, partition, _, _, account_id, resource = arn.split(":")
    account, kind, name = survey.api.account, resource.partition("/")[0], resource.rpartition("/")[2]
    if partition != account.partition:
        message = f"{arn} is in another partition than the cluster's, {account.partition}."
        yield error(_NAME, _PATH, message, "Name a principal of this partition.")
    elif account_id == account.id:  # Another account's cannot be looked up.
        try:
            with calling(f"look up the {kind} {name}"):
                found = getattr(survey.api.iam, f"get_{kind}")(**{f"{kind.title()}Name": name})
        except AwsError as failure:
            if not failure.missing:
                raise
            yield error(_NAME, _PATH, f"IAM knows no {kind} named {name}.", "Create it first, or correct the ARN.")
            return
        if (actual := found[kind.title()]["Arn"]) != arn:
            yield error(_NAME, _PATH, f"EKS wants {name} with the path and case that IAM has.", f"Write {actual}.")
