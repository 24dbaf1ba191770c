"""Asks the hosts when their certificates expire."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from slipway import ssh
from slipway.config.problems import Problem, error, warning
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubeadm.live import Inventory
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script, lines

WARNING_DAYS = 30
KUBELET, KUBELET_SERVING, KUBECONFIG = "kubelet", "kubelet-serving", "kubeconfig"
_DAY = 86400
_SECONDS = 90
_CHECK = "certificates"


@dataclass(frozen=True)
class Certificate:
    host: str
    name: str
    ends: int

    @property
    def is_authority(self) -> bool:
        return self.name.endswith("ca.crt")

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self.ends))

    def days_left(self, now: float) -> int:
        return int((self.ends - now) // _DAY)

    def ends_soon(self, now: float) -> bool:
        return self.ends - now <= WARNING_DAYS * _DAY


@dataclass(frozen=True)
class Survey:
    certificates: list[Certificate]
    silent: dict[str, str]  # Why a host could not be asked, by its name.


def ask(host: SshHost, request: str, argument: str = "", *, seconds: int = 60, attempts: int = 1) -> str:
    result = ssh.run(host, Script("certificates", seconds, as_root=True), lines(request, argument), attempts=attempts)
    if result.status:
        cause = f"The certificate request {request!r} failed on {host}: {result.complaint}"
        raise SlipwayError(cause, f"Remove the cause. To look around: `slipway ssh -s STACK {host.name}`.")
    return result.stdout.strip()


def read(host: SshHost, request: str = "list") -> list[Certificate]:
    rows = (row.partition(" ") for row in ask(host, request).splitlines())
    return [Certificate(host.name, name, int(ends)) for ends, _, name in rows]


def survey(inventory: Inventory, admin: SshHost | None) -> Survey:
    asked = [(it.ssh, "list") for it in (*inventory.etcd, *inventory.control_planes, *inventory.workers)]
    asked += [(admin, "kubeconfig-expiry")] if admin and asked else []
    answers = finished_within(_SECONDS + len(asked), [partial(read, *it) for it in asked], SSH_AT_ONCE)
    return Survey(
        [certificate for it in answers if isinstance(it, list) for certificate in it],
        {
            host.name: it.cause if isinstance(it, SlipwayError) else str(it)
            for (host, _), it in zip(asked, answers, strict=True)
            if isinstance(it, Exception)
        },
    )


def problems(found: Survey, now: float) -> Iterator[Problem]:
    soon = [it for it in found.certificates if it.ends_soon(now)]
    renew = "Run `slipway certificates renew -s STACK`."
    rebuild = "Slipway cannot renew an authority. Build a new stack and move your workloads."
    for of_authority, fix in ((False, renew), (True, rebuild)):
        own = [it for it in soon if it.is_authority == of_authority]
        if over := [it for it in own if it.ends <= now]:
            yield error(_CHECK, _CHECK, f"{_named(over)} has expired, on {_first(over).date}.", fix)
        if ahead := [it for it in own if it.ends > now]:
            first = _first(ahead)
            yield warning(
                _CHECK, _CHECK, f"{_named(ahead)} expires in {first.days_left(now)} days, on {first.date}.", fix
            )
    if found.silent:
        message = f"those of {', '.join(found.silent)} could not be read: {next(iter(found.silent.values()))}"
        yield warning(_CHECK, _CHECK, message, "Bring those hosts back, and ask again.")


def _first(certificates: Sequence[Certificate]) -> Certificate:
    return min(certificates, key=lambda it: it.ends)


def _named(certificates: Sequence[Certificate]) -> str:
    first, more = _first(certificates), len(certificates) - 1
    hosts = ", ".join(dict.fromkeys(it.host for it in certificates))
    return f"{first.name} of {first.host}" + (f" (with {more} more on {hosts})" if more else "")
