"""Preflight of an EKS stack: that of AWS, and what EKS adds to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from slipway.aws import preflight as aws
from slipway.aws.preflight.survey import Survey
from slipway.errors import SlipwayError
from slipway.features.pools.intent import Intent
from slipway.platforms.eks import addon_versions
from slipway.platforms.eks.live import Built
from slipway.platforms.eks.plan import PoolPlan, plan_pool
from slipway.platforms.eks.preflight import collisions, policies, principals, quotas, standing, supply
from slipway.preflight.checks import Check, Findings, Request, refusals

_SUBJECTS = (standing, supply, quotas, collisions, policies, principals)


@dataclass(frozen=True)
class Settled:
    site: aws.Settled
    pools: Mapping[str, PoolPlan]
    intent: Intent
    addon_versions: Mapping[str, str]


def examine(request: Request) -> Findings[Settled]:
    config, built = request.config, Built(request.config.name, request.state)
    surveys: list[Survey] = []

    def checks(survey: Survey) -> Iterator[Check]:
        surveys.append(survey)
        return (check for subject in _SUBJECTS for check in subject.checks(survey, built))

    found = aws.examine(request, checks)
    if not surveys:
        return Findings(None, found.problems)
    (survey,) = surveys
    sets, zones = survey.layout.node_sets(), list(survey.plan.zones.values())
    refused = [problem for it in built.refusals(config, len(zones)) for problem in refusals(it, "change")]
    problems = [*refused, *found.problems]
    if refused or found.plan is None:
        return Findings(None, problems)
    try:
        addons = addon_versions.settle(survey.api, built, config.kubernetes.version)
    except SlipwayError as failure:
        return Findings(None, problems + refusals(failure, "versions", "kubernetes.version"))
    pools = {it.pool: plan_pool(config, it, built, zones, survey.region) for it in sets}
    intent = built.intent.then(config, {name: (it.key, it.size) for name, it in pools.items()}, built.pools)
    return Findings(Settled(found.plan, pools, intent, addons), [*problems, *intent.notices(built.pools)])
