"""Probes every gate of a stack once."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates import history
from slipway.gates.probe import GateRequest, diagnosed
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.kubernetes.stored import Stored
from slipway.runtime import workspace
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.runtime.redaction import redact

_SECONDS = 150


@dataclass(frozen=True)
class GateStatus:
    name: str
    status: Literal["ready", "failing", "blocked", "unfinished"]
    link: str | None
    saw: str
    fix: str | None


def probe_all(stored: Stored) -> list[GateStatus]:
    gates = stored.gates
    # Behind a dead bastion every gate would wait out its own timeout, to say the same thing.
    bastion = next((host.bastion for host in stored.hosts.values() if host.bastion), None)
    way_in = diagnosed(partial(_log_in, bastion), at_once=True) if bastion else Ready("")
    blocked = {gate.name for gate in gates if not isinstance(way_in, Ready) and _needs_bastion(gate)}
    asked = [gate for gate in gates if gate.name not in blocked]
    seen = finished_within(_SECONDS + len(asked), [partial(_glance, gate) for gate in asked], SSH_AT_ONCE)
    found = {gate.name: _status(gate.name, result) for gate, result in zip(asked, seen, strict=True)}
    behind = "it is behind the bastion, which cannot be reached"
    return [found.get(gate.name) or GateStatus(gate.name, "blocked", None, behind, None) for gate in gates]


def unfinished(stored: Stored) -> list[GateStatus]:
    """Gates that the runs from this checkout began and never passed. State holds no trace of them."""
    passed = {gate.name for gate in stored.gates}
    latest = {entry.gate: entry for entry in history.read()}
    return [
        GateStatus(name, "unfinished", None, f"at {entry.time[:19]}: {entry.saw}", None)
        for name, entry in latest.items()
        if name not in passed and entry.outcome != "passed"
    ]


def _log_in(host: SshHost) -> Observation:
    ssh.log_in(host)
    return Ready("")


def _needs_bastion(gate: GateRequest) -> bool:
    return any("bastion" in gate.probe.get(field, {}) for field in ("host", "admin"))


def _glance(gate: GateRequest) -> Observation:
    try:
        return gate.load_probe().glance()
    except SlipwayError as failure:
        return NotYet(failure.cause, failure.fix)


def _status(name: str, seen: Observation | Exception) -> GateStatus:
    if isinstance(seen, Exception):
        return GateStatus(name, "failing", None, f"its probe did not end: {seen}", "Run `slipway status` again.")
    if isinstance(seen, Ready):
        return GateStatus(name, "ready", None, seen.saw, None)
    return GateStatus(name, "failing", seen.link, redact(seen.saw), workspace.named(seen.fix))
