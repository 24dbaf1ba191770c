"""Hosts that state knows and the cloud no longer runs. Without a refresh, Pulumi would find nothing to do for them.

These are warnings: the program cannot tell whether its run refreshes, since it reads the state from before the run.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from slipway.config.cloud import Cloud
from slipway.config.problems import Problem, warning
from slipway.names import ROLE_TAG
from slipway.preflight.checks import Check, Request
from slipway.runtime.state import Resource

# What follows from a loss, given the stack's instances and the IDs of those that are gone.
Consequences = Callable[[Request, Sequence[Resource], Collection[str]], Iterator[Problem]]


def checks(request: Request, cloud: Cloud[Any] | None, more: Consequences) -> list[Check]:
    if not cloud or not (hosts := [it for it in request.state.of_type(cloud.instance_type) if it.id]):
        return []
    return [Check("machines", "hosts", lambda: _problems(request, cloud, hosts, more=more))]


def _problems(request: Request, cloud: Cloud[Any], hosts: list[Resource], *, more: Consequences) -> Iterator[Problem]:
    states = cloud.states(request.settings, [host.id for host in hosts])

    def named(state: str) -> str:
        return ", ".join(sorted(f"{host.name} ({host.id})" for host in hosts if states.get(host.id) == state))

    if gone := named("gone"):
        fix = "`pulumi up --refresh -s STACK` builds what is missing. Without --refresh, Pulumi does not see this."
        yield warning("machines", "hosts", f"deleted outside Pulumi: {gone}.", fix)
    if stopped := named("stopped"):
        fix = "Start it in the cloud's console, or delete it there, and then run `pulumi up --refresh -s STACK`."
        yield warning("machines", "hosts", f"stopped outside Pulumi: {stopped}.", fix)
    yield from more(request, hosts, [id for id, state in states.items() if state == "gone"])
