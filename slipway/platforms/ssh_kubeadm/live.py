"""What cannot change about a machine once a stack has taken it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from slipway.config.model import Config, ExistingHost
from slipway.errors import SettingError
from slipway.kubeadm import changes
from slipway.kubeadm.live import RECORD as CLUSTER_RECORD
from slipway.platforms.ssh_kubeadm.adoption import Adopted
from slipway.runtime.state import State

RECORD = "host-record"


def fixed_settings(name: str, host: ExistingHost) -> dict[str, object]:
    return {"name": name, "address": host.address, "roles": sorted(set(host.roles) - {"ingress"})}


def refusals(config: Config, state: State) -> Iterator[SettingError]:
    taken = {host["name"]: host for host in state.records(RECORD)}
    cluster_exists = bool(state.records(CLUSTER_RECORD))
    for name, built in taken.items():
        if name in config.hosts:
            for setting, wanted in fixed_settings(name, config.hosts[name]).items():
                if built[setting] != wanted:
                    cause = f"the host was set up with {built[setting]}."
                    yield SettingError(f"hosts.{name}.{setting}", cause, _set_back(built))
        elif renamed := [other for other, host in config.hosts.items() if host.address == built["address"]]:
            yield renaming(renamed[0], built)
        elif cluster_exists and "etcd" in built["roles"]:
            cause = "this release cannot take an etcd host out of a live cluster."
            yield SettingError(f"hosts.{name}", cause, "Put it back, or build a new stack and move your workloads.")
    if cluster_exists:
        yield from _departures(config, state, [name for name, it in taken.items() if "control-plane" in it["roles"]])
    for name in config.hosts_with("etcd").keys() - taken.keys() if cluster_exists else ():
        yield SettingError(f"hosts.{name}", "this release cannot add an etcd host to a live cluster.", "Remove it.")


def leaving(config: Config, state: State) -> dict[str, dict[str, Any]]:
    """The records of the hosts that the config has dropped, by machine ID."""
    dropped = [host for host in state.records(RECORD) if host["name"] not in config.hosts]
    return {claim[1].machine_id: host for host in dropped if (claim := _claim(config, state, host["name"]))}


def renaming(name: str, built: Mapping[str, Any]) -> SettingError:
    cause = f"this machine is in the stack as {built['name']}, and dropping that name would reset it."
    return SettingError(f"hosts.{name}", cause, _set_back(built), check="change")


def _set_back(built: Mapping[str, Any]) -> str:
    fix = f"Keep it as {built['name']}, with the address {built['address']} and the roles {', '.join(built['roles'])}."
    if {"control-plane", "etcd"}.intersection(built["roles"]):
        return fix
    return f"{fix} Or remove the host and run `pulumi up`, which resets it; then add it as you want it."


def _claim(config: Config, state: State, name: str) -> tuple[str, Adopted] | None:
    """The ID of the step that took the machine, and what that found."""
    for step in state.of_type("command:local:Command"):
        if step.name == f"{config.name}-host-{name}-claim" and "stdout" in step.outputs:
            return step.id, Adopted.model_validate_json(step.outputs["stdout"])
    return None


def _departures(config: Config, state: State, planes: Sequence[str]) -> Iterator[SettingError]:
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


def changes_of(config: Config, state: State) -> changes.Changes:
    return changes.Changes.of(config, state, [it for it in _nodes(config, state) if it.name not in config.hosts])


def _nodes(config: Config, state: State) -> Iterator[changes.Outgoing]:
    for host in state.records(RECORD):
        name, role = host["name"], next((it for it in ("control-plane", "worker") if it in host["roles"]), None)
        if role and (claim := _claim(config, state, name)):
            mark, found = claim
            yield changes.Outgoing(name, role, mark, host["address"], found.address, name, found.host_key)
