"""Asks the control planes and etcd hosts how they are. State cannot know what a killed command left behind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from slipway import ssh
from slipway.config.problems import Problem, error
from slipway.errors import SettingError, SlipwayError
from slipway.kubeadm.certificates.expiry import WARNING_DAYS
from slipway.kubeadm.spec import Machine
from slipway.kubernetes.version_change import numbers
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script, lines

_SECONDS = 45


@dataclass(frozen=True)
class _EtcdUpgrade:
    to: str
    least: str
    advised: str
    risk: str


# By the minor of Kubernetes whose kubeadm upgrades etcd. The fixes after 3.5.26 matter only with v2 data.
_ETCD_UPGRADES = {
    34: _EtcdUpgrade("3.6", "3.5.26", "3.5.32", "members that were removed can come back and cost it its quorum"),
    37: _EtcdUpgrade("3.7", "3.6.11", "3.6.13", "the members may not work together meanwhile"),
}
_DOCS = 'as "etcd\'s version" in docs/upgrades.md shows'


class Condition(BaseModel):
    joined: bool = True
    attempt: str = ""
    healthy: bool = True  # Its etcd and its API server, whichever it should have.
    renewing: bool = False
    expiring: bool = False
    diverted: bool = False  # Its API traffic is shifted to another host.
    etcd_version: str = ""
    etcd_v2: bool = False
    cordoned: list[str] = []  # The Nodes that a drain of Slipway's has cordoned.


def of(machine: Machine, *, serves_api: bool, runs_etcd: bool, attempts: int = 1) -> Condition:
    data = lines(machine.address if serves_api else "", "yes" if runs_etcd else "no", WARNING_DAYS * 86400)
    result = ssh.run(machine.ssh, Script("condition", _SECONDS, as_root=True), data, attempts=attempts)
    if result.status:
        fix = f"Look around: `slipway ssh -s STACK {machine.ssh.name}`."
        raise SlipwayError(f"{machine.ssh} does not say how it is: {result.complaint}", fix)
    return Condition.model_validate_json(result.stdout)


def survey(planes: Sequence[Machine], etcd: Sequence[Machine]) -> tuple[dict[str, Condition], list[Exception]]:
    """By the names of the hosts that answer, and why the others do not."""
    machines = [*etcd, *planes]
    jobs = [partial(of, it, serves_api=it in planes, runs_etcd=it in (etcd or planes)) for it in machines]
    results = finished_within(_SECONDS, jobs, SSH_AT_ONCE)
    answers = {host.ssh.name: it for host, it in zip(machines, results, strict=True) if isinstance(it, Condition)}
    return answers, [it for it in results if isinstance(it, Exception)]


def faults(answers: Mapping[str, Condition]) -> Iterator[str]:
    """Faults that no gate notices as long as one API server answers."""
    for name, it in answers.items():
        if not it.joined:
            yield f"{name} is not in the cluster"
        elif not it.healthy:
            yield f"etcd or the API server is not healthy on {name}"
    if any(it.renewing for it in answers.values()):
        yield "a renewal of the certificates was cut short"
    yield from (f"{name} still passes its API traffic to another host" for name, it in answers.items() if it.diverted)
    if cordoned := sorted({node for it in answers.values() for node in it.cordoned}):
        yield f"a drain has left {', '.join(cordoned)} cordoned"


def problems(answers: Mapping[str, Condition]) -> Iterator[Problem]:
    """For `slipway status`."""
    fix = "Run `pulumi up -s STACK`, which fixes it or names the cause."
    return (error("machines", "hosts", f"{it}.", fix) for it in faults(answers))


def etcd_refusals(members: Mapping[str, Condition], version: str) -> Iterator[SettingError]:
    """What etcd's upgrade guides require of every member, if this Kubernetes brings etcd's next minor."""
    if not (move := _ETCD_UPGRADES.get(numbers(version)[1])):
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
