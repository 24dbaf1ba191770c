"""What a live stack on existing machines has: the hosts that it took, and the changes that it refuses."""

from collections.abc import Iterator, Sequence

from slipway.config.model import Config
from slipway.errors import SettingError
from slipway.kubeadm import changes
from slipway.kubeadm.live import ClusterRecord, HostRecord
from slipway.platforms.ssh_kubeadm.adoption import Adopted
from slipway.preflight.checks import Request
from slipway.runtime.state import COMMAND, Resource, State


def record_of(config: Config, name: str) -> HostRecord:
    host = config.hosts[name]
    return HostRecord(name=name, address=host.address, roles=sorted(set(host.roles) - {"ingress"}))


def step_of(config: Config, state: State, host: str, step: str) -> Resource | None:
    return state.find(COMMAND, f"{config.name}-host-{host}-{step}")


def refusals(config: Config, state: State) -> Iterator[SettingError]:
    taken, cluster_exists = {host.name: host for host in HostRecord.all(state)}, bool(ClusterRecord.find(state))
    for name, built in taken.items():
        if name in config.hosts:
            for setting, wanted in record_of(config, name):
                if (was := getattr(built, setting)) != wanted:
                    yield SettingError(f"hosts.{name}.{setting}", f"the host was set up with {was}.", _set_back(built))
        elif renamed := [other for other, host in config.hosts.items() if host.address == built.address]:
            yield renaming(renamed[0], built)
        elif cluster_exists and "etcd" in built.roles:
            cause = "this release cannot take an etcd host out of a live cluster."
            yield SettingError(f"hosts.{name}", cause, "Put it back, or build a new stack and move your workloads.")
    if cluster_exists:
        yield from _removals(config, state, [name for name, it in taken.items() if "control-plane" in it.roles])
    for name in config.hosts_with("etcd").keys() - taken.keys() if cluster_exists else ():
        yield SettingError(f"hosts.{name}", "this release cannot add an etcd host to a live cluster.", "Remove it.")


def leaving(config: Config, state: State) -> dict[str, HostRecord]:
    """The hosts that the config has dropped, by machine ID."""
    return {found.machine_id: host for host, _, found in _claims(config, state) if host.name not in config.hosts}


def renaming(name: str, built: HostRecord) -> SettingError:
    cause = f"this machine is in the stack as {built.name}, and dropping that name would reset it."
    return SettingError(f"hosts.{name}", cause, _set_back(built), check="change")


def _set_back(built: HostRecord) -> str:
    fix = f"Keep it as {built.name}, with the address {built.address} and the roles {', '.join(built.roles)}."
    if {"control-plane", "etcd"}.intersection(built.roles):
        return fix
    return f"{fix} Or remove the host and run `pulumi up`, which resets it; then add it as you want it."


def _claims(config: Config, state: State) -> Iterator[tuple[HostRecord, str, Adopted]]:
    """Each host, the ID of the step that took it, and what that found."""
    for host in HostRecord.all(state):
        if (step := step_of(config, state, host.name, "claim")) and "stdout" in step.outputs:
            yield host, step.id, Adopted.model_validate_json(step.outputs["stdout"])


def _removals(config: Config, state: State, planes: Sequence[str]) -> Iterator[SettingError]:
    going = [name for name in planes if name not in config.hosts]
    if going and going == planes:
        cause = "no control plane of the live cluster would stay, and its keys and etcd's data are on them."
        yield SettingError("hosts", cause, "Keep one of them for this `pulumi up`, and replace it in the next.")
    elif going and config.protect:
        cause = "a protected stack does not reset a control plane."
        yield SettingError(f"hosts.{going[0]}", cause, "Put it back, and run `pulumi up` with `protect` off first.")
    gone = changes.removed(state)
    for node in _nodes(config, state):
        if node.mark in gone and node.name in config.hosts:
            yield changes.too_late(f"hosts.{node.name}", node.name)


def changes_of(request: Request) -> changes.Changes:
    config = request.config
    return changes.Changes.of(request, [it for it in _nodes(config, request.state) if it.name not in config.hosts])


def _nodes(config: Config, state: State) -> Iterator[changes.Outgoing]:
    for host, mark, found in _claims(config, state):
        if role := next((it for it in ("control-plane", "worker") if it in host.roles), None):
            yield changes.Outgoing(host.name, role, mark, host.address, found.address, host.name, found.host_key)
