"""Which hosts need a reboot, and where each stands in one that was begun."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from slipway import ssh
from slipway.config.problems import Problem, error, warning
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script, lines

_SECONDS = 60


class Need(BaseModel):
    """The keys of scripts/reboot.sh."""

    stage: Literal["", "due", "due with update", "restarting", "restarted"] = ""
    boot_id: str
    reasons: list[str] = []
    runtime_has_update: bool = False
    services: list[str] = []  # Slipway's own, such as a load balancer.
    stopped: list[str] = []


def ask(host: SshHost, request: str, argument: str = "", *, attempts: int = ssh.PERSISTENT) -> str:
    result = ssh.run(host, Script("reboot", _SECONDS, as_root=True), lines(request, argument), attempts=attempts)
    if result.status:
        cause = f"{host} does not take the request {request!r}: {result.complaint}"
        raise SlipwayError(cause, f"Check sudo and the disk there: `slipway ssh -s STACK {host.name}`.")
    return result.stdout


def of(host: SshHost) -> Need:
    said: dict[str, Any] = {"reasons": [], "services": [], "stopped": []}
    for key, _, value in (line.partition(" ") for line in ask(host, "look", attempts=1).splitlines()):
        said[key] = [*said[key], value] if key in said else value
    return Need(**said)


def survey(hosts: Sequence[SshHost]) -> dict[str, Need | Exception]:
    found = finished_within(_SECONDS + len(hosts), [partial(of, it) for it in hosts], SSH_AT_ONCE)
    return dict(zip((it.name for it in hosts), found, strict=True))


def problems(found: Mapping[str, Need | Exception]) -> Iterator[Problem]:
    """For `slipway status`, whose gates name the hosts that do not answer."""
    needs = {name: it for name in sorted(found) if isinstance(it := found[name], Need)}
    if left := [name for name, it in needs.items() if it.stage]:
        message = f"a reboot has not finished with {', '.join(left)}."
        yield error("unfinished", "hosts", message, "Run `slipway reboot -s STACK`, which goes on from there.")
    for reason in dict.fromkeys(reason for it in needs.values() for reason in it.reasons):
        names = ", ".join(name for name, it in needs.items() if reason in it.reasons)
        yield warning("reboot", "hosts", f"{names} must reboot: {reason}.", "Run `slipway reboot -s STACK --needed`.")
    if behind := [name for name, it in needs.items() if it.runtime_has_update]:
        message = f"an update of containerd waits on {', '.join(behind)}, since unattended upgrades leave it alone."
        yield warning("reboot", "hosts", message, "Run `slipway reboot -s STACK --needed --update`.")
