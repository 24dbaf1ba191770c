"""Probes of one API server and of a host's route to the load balancer, and calls through that load balancer.

When either is broken, kubeadm waits five minutes and does not say which.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from slipway import ports
from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import remote
from slipway.kubeadm.spec import Join, Machine
from slipway.kubernetes.kubectl import KubectlError
from slipway.kubernetes.probes import api_path

T = TypeVar("T")
PATIENCE = 30  # For a fault that should not heal by itself. It outlasts an etcd election and a health check.
BUSY_PATIENCE = 120  # For an API that is up, and may only be busy while etcd's members change.


def call(retry: Retry, purpose: str, work: Callable[[], T]) -> T:
    """Repeats `work` while it fails, since the load balancer may still lead to an API server that has just stopped."""

    def policy(failure: SlipwayError) -> NotYet | None:
        if not isinstance(failure, remote.HostScriptError | KubectlError):
            return None
        return NotYet(f"the API does not let Slipway {purpose}", f"{failure.fix}\n{failure.cause}", BUSY_PATIENCE)

    return replace(retry, policy=policy).call(work)


def server(machine: Machine) -> Observation:
    part, _, evidence = remote.ask(machine, "ready", machine.address).partition("\n")
    host = machine.ssh
    logs = f"Read the logs of kube-apiserver and etcd under /var/log/pods: `slipway ssh -s STACK {host.name}`."
    if part == "ready":
        return Ready(f"the API server on {host} and its etcd are healthy")
    if part == "kubelet":
        return NotYet(f"the kubelet on {host} does not stay up", f"Remove the cause. It said: {evidence}", PATIENCE)
    if part == "process":
        return NotYet(f"the API server on {host} has not started", f"{logs} The kubelet said: {evidence}")
    return NotYet(f"the API server on {host} is not ready: {evidence or 'it is starting, or keeps failing'}", logs)


def path(request: Join) -> Observation:
    """Call it once an API server is up. No link should then stay broken, so it gives up early."""
    seen = api_path.walk(request.machine.ssh, request.cluster.api_name, ports.API)
    if isinstance(seen, NotYet) and seen.patience is None:
        return replace(seen, patience=BUSY_PATIENCE if seen.link == "service" else PATIENCE)
    return seen


def name(request: Join) -> Observation:
    """Before the first API server starts, only its name can be checked."""
    seen = path(request)
    if isinstance(seen, Ready) or seen.link == "name":
        return seen
    return Ready(f"{request.machine.ssh} resolves {request.cluster.api_name}")
