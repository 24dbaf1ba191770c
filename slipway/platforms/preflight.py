"""The whole preflight of a stack, as the program and `slipway check --online` both run it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from slipway.config.check_names import OFFLINE
from slipway.config.model import Config
from slipway.config.problems import Problem, warning
from slipway.errors import SettingError, SlipwayError
from slipway.features.access import me
from slipway.features.access import preflight as access
from slipway.features.addons import preflight as addons
from slipway.kubeadm import pending as kubeadm_pending
from slipway.kubeadm.live import refusals as kubeadm_refusals
from slipway.platforms import registry
from slipway.preflight import lost
from slipway.preflight.checks import Findings, Request, refusals, run_checks
from slipway.runtime import extras
from slipway.runtime.state import StackRecord, State


def examine(request: Request, *, with_lost_hosts: bool = True) -> Findings[Any]:
    config, state, platform = request.config, request.state, registry.of_config(request.config)
    if changed := list(_identity_changes(config, state)):
        return Findings(None, refusals(ExceptionGroup("another stack", changed), "change"))
    try:
        extras.require(platform.cloud.name if platform.cloud else None)
        if config.backup and config.backup.s3:
            extras.require("aws", only="boto3")
    except SlipwayError as failure:
        return Findings(None, refusals(failure, "extra", "platform"))
    refused = [*kubeadm_refusals(config, state), *addons.refusals(config, state)]
    problems = [problem for refusal in refused for problem in refusals(refusal, "change")]
    problems += kubeadm_pending.warnings(state)
    if skipped := [name for name in config.preflight.skip if name not in OFFLINE]:
        message = f"these checks were skipped: {', '.join(skipped)}."
        problems.append(warning("skipped", "preflight.skip", message, "Take them off the list once they can pass."))
    me.new_run()
    try:
        problems += access.notices(config, state)
        found = platform.preflight(replace(request, config=me.resolved(config)))
    except (SlipwayError, ExceptionGroup) as failure:
        found = Findings(None, refusals(failure))
    hosts = lost.checks(request, platform.cloud) if with_lost_hosts and found.plan is not None else []
    problems += run_checks(request, [*addons.checks(request), *hosts])
    return Findings(found.plan, list(dict.fromkeys([*problems, *found.problems])))


def lost_hosts(request: Request) -> list[Problem]:
    """Only ever warnings, so a run need not wait for them."""
    return run_checks(request, lost.checks(request, registry.of_config(request.config).cloud))


def _identity_changes(config: Config, state: State) -> Iterator[SettingError]:
    for built in StackRecord.all(state):
        for setting, live, wanted in (
            ("name", built.name, config.name),
            ("platform", built.platform, config.platform.name),
        ):
            if live != wanted:
                cause = f"the stack was built with {live}, and another {setting} would replace everything in it."
                yield SettingError(setting, cause, f"Set it back to {live}, or build a new stack.")
