"""Preflight on existing machines."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from slipway.config.check_names import HOSTS
from slipway.config.problems import Problem
from slipway.errors import SlipwayError
from slipway.kubeadm import checkup
from slipway.kubeadm.changes import Changes
from slipway.platforms.ssh_kubeadm import live
from slipway.platforms.ssh_kubeadm.preflight import reinstalls
from slipway.platforms.ssh_kubeadm.preflight.logins import held_hosts
from slipway.platforms.ssh_kubeadm.preflight.visit import visit
from slipway.preflight.checks import Check, Findings, Request, refusals, run_checks

_SECONDS = 180


@dataclass(frozen=True)
class SshKubeadmPlan:
    reinstalls: Mapping[str, int]
    changes: Changes


def examine(request: Request) -> Findings[SshKubeadmPlan]:
    config, state = request.config, request.state
    problems = [problem for refusal in live.refusals(config, state) for problem in refusals(refusal, "change")]
    counts, changed = reinstalls.count(request)
    # One visit serves them all, so it runs under the first name that is not skipped.
    names = [*HOSTS, *["change"] * bool(live.leaving(config, state))]  # No skip lets a renamed machine be reset.
    checks = [Check(name, "hosts", lambda: _machines(request)) for name in names]
    problems += run_checks(request, [check for check in checks if not request.skips(check.name)][:1], _SECONDS)
    if config.backup and config.backup.s3:
        from slipway.kubeadm.backup.preflight import on_machines

        problems += run_checks(request, on_machines(request))
    changes, seen = checkup.examine(request, live.changes_of(request))
    return Findings(SshKubeadmPlan(counts, changes), [*problems, *changed, *seen])


def _machines(request: Request) -> list[Problem]:
    config = request.config
    held = held_hosts(config, request.state)
    judged = [name for name in config.hosts if request.purpose == "check" or name not in held]
    if not judged:
        return []
    if held and not all(held.values()):
        with suppress(SlipwayError):  # The operator's own key may do.
            held = held_hosts(config, request.state.with_secrets)
    return asyncio.run(visit(request, judged, held))
