"""What state knows of a live kubeadm cluster: the settings that can no longer change, and who founded it."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from slipway.config.model import Config
from slipway.errors import SettingError
from slipway.kubernetes.version_change import upgrade_refusal
from slipway.runtime.state import State

RECORD = "kubeadm-record"
FOUNDERS_RECORD = "kubeadm-founders"
CHANGE = "-change."  # In the names of the steps that change a live cluster. No host's name has a dot.
_RELEASE = re.compile(r"-release-v(1\.[0-9.]+)$")


def fixed_settings(config: Config) -> dict[str, str]:
    kubernetes = config.kubernetes
    return {
        "kubernetes.version": kubernetes.version,
        "kubernetes.cni": kubernetes.cni,
        "kubernetes.podCidr": str(kubernetes.overlay_cidr),
        "kubernetes.serviceCidr": str(kubernetes.service_cidr),
        # The API's certificates name the zone.
        "dns.baseDomain": config.dns_names.zone.removeprefix(f"{config.name}."),
    }


def refusals(config: Config, state: State) -> Iterator[SettingError]:
    wanted = fixed_settings(config)
    for built in state.records(RECORD):
        for path, live in built.items():
            if path == "kubernetes.version":
                yield from _version_refusals(state, version(state) or live, wanted[path])
            elif live != wanted[path]:
                cause = f"the cluster was built with {live}, and this release cannot move it to {wanted[path]}."
                yield SettingError(path, cause, "Set it back, or build a new stack and move your workloads.")


def _version_refusals(state: State, live: str, wanted: str) -> Iterator[SettingError]:
    begun = change_record(state, "upgrade-begun").get("version", live)
    if begun not in (live, wanted):
        cause = f"an upgrade from {live} to {begun} has begun, and the cluster cannot turn to {wanted} halfway."
        yield SettingError("kubernetes.version", cause, f'Set it to "{begun}", and let `pulumi up` finish.')
    elif refusal := upgrade_refusal(releases(state).get(live, live), wanted):
        yield refusal


def version(state: State) -> str | None:
    """As the config had it when the cluster was founded, or when its last upgrade ended."""
    begun, recorded = change_record(state, "upgrade-begun"), state.records(RECORD)
    if recorded and begun != change_record(state, "upgrade-ended"):
        return str(begun["from"])
    return next((it["kubernetes.version"] for it in recorded), None)


def releases(state: State) -> dict[str, str]:
    """The exact release that was chosen for each version. There are two during an upgrade."""
    steps = ((_RELEASE.search(it.name), it.outputs.get("stdout")) for it in state.of_type("command:remote:Command"))
    return {name[1]: chosen.strip() for name, chosen in steps if name and isinstance(chosen, str)}


def change_record(state: State, name: str) -> dict[str, Any]:
    found = (it for it in state.of_type("command:local:Command") if it.name.endswith(CHANGE + name))
    return next((json.loads(it.inputs["stdin"]) for it in found), {})


def founders(state: State) -> list[str] | None:
    """The IDs of the machines that started the cluster and its etcd. None until there is a cluster."""
    for recorded in state.records(FOUNDERS_RECORD):
        return list(recorded["machines"])
    return [] if state.records(RECORD) else None


def predates(founder_ids: Collection[str] | None, machine_ids: Sequence[str]) -> bool:
    """Whether the cluster is older than one of these machines, which therefore must not start another.

    Unlike "is there a cluster", this has the same answer in the first `up` and the second, so it changes no input.
    """
    return founder_ids is not None and not set(machine_ids) <= set(founder_ids)
