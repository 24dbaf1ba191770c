"""How the control planes and the hosts of etcd are, by their own word. State cannot know what a killed command left."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from pydantic import BaseModel

from slipway import ssh
from slipway.config.problems import Problem, error
from slipway.errors import SlipwayError
from slipway.kubeadm.certificates.expiry import WARNING_DAYS
from slipway.kubeadm.spec import Machine
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script, lines

_SECONDS = 45


class Condition(BaseModel):
    joined: bool = True
    attempt: str = ""
    healthy: bool = True  # Its etcd and its API server, whichever it should have.
    renewing: bool = False
    expiring: bool = False
    diverted: bool = False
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
    answers = finished_within(_SECONDS, jobs, SSH_AT_ONCE)
    heard = {host.ssh.name: it for host, it in zip(machines, answers, strict=True) if isinstance(it, Condition)}
    return heard, [it for it in answers if isinstance(it, Exception)]


def faults(heard: Mapping[str, Condition]) -> Iterator[str]:
    """No gate sees these while one API server answers."""
    for name, it in heard.items():
        if not it.joined:
            yield f"{name} is not in the cluster"
        elif not it.healthy:
            yield f"etcd or the API server is not healthy on {name}"
    if any(it.renewing for it in heard.values()):
        yield "a renewal of the certificates was cut short"
    yield from (f"{name} still passes its API traffic to another host" for name, it in heard.items() if it.diverted)
    if cordoned := sorted({node for it in heard.values() for node in it.cordoned}):
        yield f"a drain has left {', '.join(cordoned)} cordoned"


def problems(heard: Mapping[str, Condition]) -> Iterator[Problem]:
    """For `slipway status`."""
    fix = "Run `pulumi up -s STACK`, which fixes it or names the cause."
    return (error("machines", "hosts", f"{it}.", fix) for it in faults(heard))
