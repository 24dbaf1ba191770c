"""How `slipway restore` tells its own `pulumi up` what to restore, and what state knows of one that did not end.

The order is in the environment, so that no other run restores.
"""

import os
from collections.abc import Iterator
from typing import Any

from slipway.config.model import Config
from slipway.errors import SettingError, SlipwayError
from slipway.kubeadm import live as built
from slipway.payload import Payload, Secret
from slipway.runtime.state import State

VARIABLE = "SLIPWAY_RESTORE"
STEP = "restore"
BEGUN, ENDED = "restore-begun", "restore-ended"


class Order(Payload):
    id: str
    file: str
    identities: Secret
    again: str = "slipway restore -s STACK"  # For state, so it names no path of this machine.


def given() -> Order | None:
    return Order.model_validate_json(text) if (text := os.environ.get(VARIABLE)) else None


def latest(cluster: str, state: State) -> str | None:
    """The ID of this run's restore, or else of the last that succeeded. Whatever fills the cluster follows it."""
    if order := given():
        return order.id
    return next(iter(state.inputs("command:local:Command", f"{cluster}-{STEP}").get("triggers") or ()), None)


def unfinished(state: State) -> dict[str, Any]:
    """The record of a restore that may have cleared hosts, and whose run did not reach its end."""
    begun = built.change_record(state, BEGUN)
    return begun if begun != built.change_record(state, ENDED) else {}


def has_ended(state: State, restore_id: str) -> bool:
    return built.change_record(state, ENDED).get("id") == restore_id


def cut_short(again: str) -> SlipwayError:
    return SlipwayError("A restore of this cluster was cut short, and etcd may be empty.", f"Run `{again}`.")


def lacks_its_data(cluster: str, state: State) -> SlipwayError | None:
    """Once the first control plane has the data, any `up` finishes the restore."""
    begun = unfinished(state)
    return cut_short(begun["again"]) if begun and begun["id"] != latest(cluster, state) else None


def pending_upgrade(config: Config, state: State) -> SettingError | None:
    """One that has begun is finished by the restore, since some hosts are past the way back."""
    live, wanted = built.version(state), config.kubernetes.version
    if wanted in (live or wanted, built.change_record(state, "upgrade-begun").get("version")):
        return None
    cause = f"the cluster runs {live}, and a restore does not upgrade it to {wanted}."
    return SettingError("kubernetes.version", cause, f'Set it back to "{live}", restore, and upgrade after that.')


def refusals(config: Config, state: State) -> Iterator[SlipwayError]:
    if refusal := pending_upgrade(config, state) if given() else lacks_its_data(config.name, state):
        yield refusal
