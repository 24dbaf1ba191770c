"""The report of a step that failed during `pulumi up`."""

from contextlib import suppress
from typing import Any

from slipway.diagnostics.evidence import sources
from slipway.errors import SlipwayError
from slipway.gates import bundle
from slipway.gates.cancel import announce_failure
from slipway.gates.install import InstallFailed
from slipway.gates.wait import GateFailed, NotYet
from slipway.kubeadm.backup import order
from slipway.kubernetes.probes.api_path import NoAnswer
from slipway.kubernetes.stored import Stored
from slipway.runtime import workspace
from slipway.runtime.redaction import redact
from slipway.runtime.state import read_state
from slipway.ssh import SshError

_GATHER_SECONDS = 18


def report(failure: SlipwayError, step_input: dict[str, Any]) -> str:
    announce_failure()
    lines = [str(failure)]
    stored = _involved(step_input)
    if isinstance(failure, GateFailed) and isinstance(failure.last, NoAnswer) and (unwell := _api_targets(stored)):
        lines += [f"Behind that: {unwell.saw}. {unwell.fix}", f"First broken link: {unwell.link}"]
    elif isinstance(failure, GateFailed | InstallFailed | SshError):
        lines.append(f"First broken link: {failure.link}")
    resume = f"Resume with: {_resuming(failure)} -s STACK"
    try:
        collected = sources.collect(stored, {}, _GATHER_SECONDS)
        saved = bundle.save("\n".join([*lines, resume]), collected, stored.secrets)
        lines.append(f"Evidence: {saved.path}")
    except SlipwayError as trouble:
        lines.append(f"No evidence was saved. {trouble.cause}")
    return redact("\n".join([*lines, resume]), stored.secrets)


def _resuming(failure: SlipwayError) -> str:
    """The command that goes on from here, which is the one that the fix names."""
    if order.given() or failure.fix.startswith("Run `slipway restore"):
        return "slipway restore"
    return "pulumi up --refresh" if "pulumi up --refresh" in failure.fix else "pulumi up"


def _api_targets(stored: Stored) -> NotYet | None:
    """The balancer's own verdict, if it finds no control plane healthy."""
    for gate in stored.gates:
        if gate.kind == "aws-target-health" and "api" in gate.probe["groups"]:
            probe = gate.load_probe()
            alone = ({"checked_is_enough": False, "hosts": dict([host])} for host in gate.probe["hosts"].items())
            seen = [probe.model_copy(update=change).glance() for change in alone]
            unwell = [it for it in seen if isinstance(it, NotYet)]
            return unwell[0] if unwell and len(unwell) == len(seen) else None
    return None


def _involved(step_input: dict[str, Any]) -> Stored:
    """A step on one host needs only that host. Anything else may have its cause anywhere in the stack."""
    if "host" not in step_input.get("probe", step_input):
        with suppress(SlipwayError):  # A passphrase that was typed at Pulumi's prompt does not reach a step.
            return Stored([step_input, *Stored.in_state(read_state(workspace.stack(), show_secrets=True)).inputs])
    return Stored([step_input])
