"""Notices an existing machine that was reinstalled or swapped under the same name and address.

No refresh can, since Pulumi knows these machines only by the steps that once ran on them.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from slipway import ssh
from slipway.config.problems import Problem, warning
from slipway.errors import SlipwayError
from slipway.gates.gate import run_gate
from slipway.platforms.ssh_kubeadm import live
from slipway.platforms.ssh_kubeadm.adoption import Adopted, Adoption
from slipway.preflight.checks import Request
from slipway.runtime.parallel import SSH_AT_ONCE
from slipway.runtime.state import Resource, State
from slipway.scripts import Script


def count(request: Request) -> tuple[dict[str, int], list[Problem]]:
    """How often each host has been found changed. The count is a trigger of the host's gates and steps."""
    config = request.config
    gate = partial(live.step_of, config)
    counts = {name: _earlier(gate(request.state, name, "ssh")) for name in config.hosts}
    claimed = [name for name in config.hosts if gate(request.state, name, "claim")]
    if not claimed or request.skips("identity"):
        return counts, []
    try:
        state = request.state.with_secrets
    except SlipwayError as failure:
        message = f"Slipway cannot tell whether a machine was reinstalled. {failure.cause}"
        return counts, [warning("identity", "hosts", message, failure.fix)]
    with ThreadPoolExecutor(SSH_AT_ONCE) as pool:
        looks = {name: pool.submit(_change, claim, state) for name in claimed if (claim := gate(state, name, "claim"))}
    problems = []
    for name, look in looks.items():
        try:
            if change := look.result():
                counts[name] += 1
                message = f"this is no longer the machine that the stack set up: {change}."
                fix = "If it was reinstalled, `pulumi up -s STACK` verifies its host key and sets it up again."
                problems.append(warning("identity", f"hosts.{name}", message, fix))
        except ssh.SshError as failure:
            message = f"Slipway cannot tell whether it is still the same machine: {failure.cause}."
            problems.append(warning("identity", f"hosts.{name}", message, failure.fix))
    return counts, problems


def _earlier(ssh_gate: Resource | None) -> int:
    triggers = ssh_gate.inputs.get("triggers") if ssh_gate else None
    return int(triggers[0]) if triggers else 0


def _change(claim: Resource, state: State) -> str:
    host = next(run_gate.input_of(claim, state).parts(Adoption)).host
    try:
        found = ssh.run(host, Script("machine-id", seconds=15, as_root=True))
    except ssh.SshError as failure:
        if failure.link in ("host key", "login") and failure.hop == host:
            return failure.cause
        raise
    if found.status:
        raise ssh.SshError("session", found.complaint, f"Check that {host.user} still has passwordless sudo there.")
    same = found.stdout.strip() == Adopted.model_validate_json(claim.outputs["stdout"]).machine_id
    return "" if same else "its machine ID has changed, or Slipway's files are gone"
