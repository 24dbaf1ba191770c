"""Preflight on AWS: who is calling, then the plan, then every check of what that plan adds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from slipway.aws.api import Api
from slipway.aws.credentials import AwsSettings
from slipway.aws.layout import layout_of
from slipway.aws.live import Built
from slipway.aws.plan import Plan, make_plan
from slipway.aws.policy import Scope
from slipway.aws.preflight import account, collisions, images, network, permissions, public_dns, quotas, supply
from slipway.aws.preflight.survey import Survey
from slipway.aws.region import Region
from slipway.errors import SlipwayError
from slipway.kubeadm import checkup
from slipway.kubeadm.backup import order
from slipway.kubeadm.backup import preflight as backup
from slipway.kubeadm.changes import Changes
from slipway.kubeadm.live import founders
from slipway.platforms.aws_kubeadm import changes
from slipway.platforms.aws_kubeadm.images import releases
from slipway.preflight import dns
from slipway.preflight.checks import Check, Findings, Request, refusals, run_checks

_SUBJECTS = (account, permissions, quotas, supply, images, releases, network, collisions, public_dns, backup)


@dataclass(frozen=True)
class Settled:
    settings: AwsSettings  # With the region filled in.
    plan: Plan
    founders: Sequence[str] | None = None
    release: str | None = None  # Of Kubernetes, when the nodes' images hold one.
    restore: str | None = None
    changes: Changes = field(default_factory=Changes)


def examine(request: Request, *more: Callable[[Survey], Iterable[Check]]) -> Findings[Settled]:
    """`more` gives the checks of one platform."""
    config, settings, built = request.config, request.settings, Built(request.state)
    assert isinstance(settings, AwsSettings)
    try:
        api = Api(settings)
        scope = Scope(api.account.partition, api.account.id, api.region, config.name)
        account.refuse_another(request, api.account, built)
    except SlipwayError as failure:  # Whatever else AWS said would be about the wrong account, or about none.
        problems = refusals(failure, "account", "aws:profile")
        return Findings(None, problems + run_checks(request, dns.checks(request, None)))
    problems = [problem for it in built.refusals(config, scope.region) for problem in refusals(it, "change")]
    if any(problem.path == "aws:region" for problem in problems):
        return Findings(None, problems)
    region = Region(api, layout_of(config).unusable_zone_ids)
    plan, errors = make_plan(config, scope, region, request.state)
    problems += [problem for failure in errors for problem in refusals(failure)]
    if not errors:
        too_far = changes.refusals(config, request.state, plan.hosts)
        problems += [problem for it in too_far for problem in refusals(it, "change")]
    survey = Survey(request, api, region, plan)
    settings = settings.model_copy(update={"region": api.region})
    restore, changed = order.latest(config.name, request.state), changes.of(config, request.state, plan.hosts)
    changed, seen = checkup.examine(request, changed)
    settled = Settled(settings, plan, founders(request.state), releases.settle(survey), restore, changed)
    sources = (*(subject.checks for subject in _SUBJECTS), *more)
    verdicts = run_checks(request, [check for source in sources for check in source(survey)])
    return Findings(None if problems else settled, list(dict.fromkeys(problems + seen + verdicts)))
