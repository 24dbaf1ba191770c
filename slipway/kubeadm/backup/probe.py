"""Whether backups are being taken, as the control planes' agents report it."""

from collections.abc import Mapping

from slipway.errors import CloudError, SlipwayError
from slipway.gates.probe import Probe
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubeadm.backup import remote
from slipway.kubeadm.backup.spec import KeyParameter
from slipway.runtime.parallel import side_by_side

_GRACE = 1200  # The timers look every five minutes or so, and a backup takes its time.
_SET_UP = "`pulumi up -s STACK` sets them up again."
_TRY = "`slipway backup now -s STACK` tries at once. Each control plane's log: `journalctl -u slipway-backup`."


def age(seconds: float) -> str:
    minutes = max(0, int(seconds)) // 60
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h" if minutes < 2880 else f"{minutes // 1440} days"


class Backups(Probe):
    control_planes: list[SshHost]
    every: int
    key: KeyParameter | None = None

    def observe(self) -> Observation:
        hosts = self.control_planes
        results = dict(zip(map(str, hosts), side_by_side(_status, hosts), strict=True))
        answers = {host: it for host, it in results.items() if isinstance(it, dict)}
        if not answers:
            failure = next(it for it in results.values() if isinstance(it, SlipwayError))
            return NotYet(f"no control plane can reach the backups: {failure.cause}", f"{_SET_UP} {failure.fix}")
        return verdict(answers, self.every)

    def glance(self) -> Observation:
        if self.key:
            from slipway.kubeadm.backup.aws_storage import read_key

            try:
                read_key(self.key)
            except CloudError:  # Those who may look at a stack need not be allowed its key.
                pass
            except SlipwayError as failure:
                return Never(failure.cause, failure.fix)
        return super().glance()


def verdict(answers: Mapping[str, remote.Answer], every: int) -> Observation:
    """From the agents' answers, by host."""
    now = max(it["now"] for it in answers.values())
    newest = max((it["newest"] for it in answers.values() if it["newest"]), key=lambda it: it["taken"], default=None)
    for host, it in answers.items():
        # Another host's later success makes up for it.
        if it["failure"] and it["failure"]["time"] > (newest["taken"] if newest else 0):
            cause, _, fix = it["failure"]["said"].partition("\nFix: ")
            return NotYet(f"the last backup failed on {host}: {cause}", f"{fix} {_TRY}".strip())
    if newest is None:
        return NotYet("this cluster has no backup left", _TRY)
    if now - newest["taken"] > every + _GRACE:
        return NotYet(f"backups are overdue: the newest is {age(now - newest['taken'])} old", _TRY)
    if not any(it["scheduled"] for it in answers.values()):
        return NotYet("no control plane's backup timer runs", "Run `pulumi up -s STACK`.")
    return Ready(f"the newest backup is {age(now - newest['taken'])} old: {newest['name']}")


def _status(host: SshHost) -> remote.Answer | SlipwayError:
    try:
        return remote.ask_agent(host, "status", seconds=60)
    except SlipwayError as failure:
        return failure
