"""Hosts that state knows and the cloud no longer runs. Without a refresh, Pulumi would find nothing to do for them.

These are warnings: the program cannot tell whether its run refreshes, because the state that it reads is from before.
"""

from collections.abc import Iterator
from typing import Any

from slipway.config.cloud import Cloud
from slipway.config.problems import Problem, warning
from slipway.kubeadm.backup import order
from slipway.names import ROLE_TAG
from slipway.preflight.checks import Check, Request
from slipway.runtime.state import Resource


def checks(request: Request, cloud: Cloud[Any] | None) -> list[Check]:
    if not cloud or not (hosts := [it for it in request.state.of_type(cloud.instance_type) if it.id]):
        return []
    return [Check("machines", "hosts", lambda: _problems(request, cloud, hosts))]


def _problems(request: Request, cloud: Cloud[Any], hosts: list[Resource]) -> Iterator[Problem]:
    states = cloud.states(request.settings, [host.id for host in hosts])

    def named(state: str) -> str:
        return ", ".join(sorted(f"{host.name} ({host.id})" for host in hosts if states.get(host.id) == state))

    if gone := named("gone"):
        fix = "`pulumi up --refresh -s STACK` builds what is missing. Without --refresh, Pulumi does not see this."
        yield warning("machines", "hosts", f"deleted outside Pulumi: {gone}.", fix)
    if stopped := named("stopped"):
        fix = "Start it in the cloud's console, or delete it there, and then run `pulumi up --refresh -s STACK`."
        yield warning("machines", "hosts", f"stopped outside Pulumi: {stopped}.", fix)
    planes, separate = (
        [host for host in hosts if host.inputs.get("tags", {}).get(ROLE_TAG) == role]
        for role in ("control-plane", "etcd")
    )
    members = separate or planes
    lost = sum(states.get(host.id) == "gone" for host in members)
    if lost and lost * 2 >= len(members) and not order.given():
        message = f"{lost} of the {len(members)} hosts of etcd are gone, and new hosts cannot bring its quorum back."
        fix = 'Run `slipway restore -s STACK`, or see "When etcd has lost its quorum" in docs/operating.md.'
        yield warning("machines", "controlPlane", message, fix)
