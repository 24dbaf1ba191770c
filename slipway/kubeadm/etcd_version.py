"""What etcd's upgrade guides require of every member before its next minor."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from slipway.errors import SettingError
from slipway.kubeadm.condition import Condition
from slipway.kubernetes.version_change import numbers


@dataclass(frozen=True)
class _Move:
    to: str
    least: str
    advised: str
    risk: str


# By the minor of Kubernetes whose kubeadm makes the move. What 3.5 gained after 3.5.26 is for clusters with v2 data.
_MOVES = {
    34: _Move("3.6", "3.5.26", "3.5.32", "members that were removed can come back and cost it its quorum"),
    37: _Move("3.7", "3.6.11", "3.6.13", "the members may not work together meanwhile"),
}
_DOCS = 'as "etcd\'s version" in docs/upgrades.md shows'


def refusals(members: Mapping[str, Condition], version: str) -> Iterator[SettingError]:
    if not (move := _MOVES.get(numbers(version)[1])):
        return
    moves = f"{version} takes etcd to {move.to}"
    known = {name: it.etcd_version for name, it in members.items() if it.etcd_version}
    if old := [f"{name} runs {it}" for name, it in known.items() if numbers(it) < numbers(move.least)]:
        cause = f"{moves}, which needs {move.least} or later first, or {move.risk}: {', '.join(old)}."
        fix = f"Bring each member to {move.advised}, {_DOCS}, and run `pulumi up -s STACK` again."
        yield SettingError("kubernetes.version", cause, fix)
    if with_v2 := [name for name, it in members.items() if it.etcd_v2]:
        cause = f"{moves}, which does not start with v2 data, and the v2 API is turned on at {', '.join(with_v2)}."
        yield SettingError("kubernetes.version", cause, f"Clear that data and turn the API off, {_DOCS}.")
