"""Probes of one API server, and of a host's way to all of them. kubeadm would wait five minutes and name neither."""

from dataclasses import replace

from slipway import ports
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import remote
from slipway.kubeadm.progress import BUSY_PATIENCE, PATIENCE
from slipway.kubeadm.spec import Join, Machine
from slipway.kubernetes.probes import api_path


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
    """For when an API server is known to be up, so that no link has a reason to be broken for long."""
    seen = api_path.walk(request.machine.ssh, request.cluster.api_name, ports.API)
    if isinstance(seen, NotYet) and seen.patience is None:
        return replace(seen, patience=BUSY_PATIENCE if seen.link == "service" else PATIENCE)
    return seen


def name(request: Join) -> Observation:
    """Before the first API server starts, only its name can be proved."""
    seen = path(request)
    if isinstance(seen, Ready) or seen.link == "name":
        return seen
    return Ready(f"{request.machine.ssh} resolves {request.cluster.api_name}")
