"""Where a bundle's files come from. A source that fails or hangs leaves a note, and stops no other."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates.probe import GateRequest
from slipway.hosts import SshHost
from slipway.kubernetes.stored import Stored
from slipway.machines import CloudMachine
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script

Files = dict[str, str]
# Hosts write these lines, so a name can be no path.
_PART = re.compile(r"^==> (\w[\w.-]{0,60})$", re.MULTILINE)
_SCRIPT_SECONDS = 60


@dataclass(frozen=True)
class Collected:
    files: Files
    gaps: list[str]  # What could not be had, and why.


def collect(stored: Stored, unreached: Mapping[str, CloudMachine], seconds: float) -> Collected:
    gaps: list[str] = []
    sources: dict[str, Callable[[], Files]] = {}
    if admin := stored.admin:
        sources["the cluster"] = partial(parts_of, admin, Script("gather-cluster", _SCRIPT_SECONDS), "cluster")
    sources |= {f"the gate {gate.name}": partial(_gate, gate) for gate in stored.gates if "admin" not in gate.probe}
    if footprint := next((step for step in stored.inputs if step.get("subnet_ids") and "tenancy_id" in step), None):
        sources["the balancers"] = partial(_oci_balancers, footprint)
    if bootstrap := stored.bootstrap:
        sources |= import_module("slipway.platforms.aws_okd.evidence").sources(bootstrap)
    sources |= {f"the host {name}": partial(_host, host, gaps) for name, host in stored.hosts.items()}
    sources |= {f"the console of {name}": partial(_console, name, it) for name, it in unreached.items()}
    files: Files = {}
    for name, result in zip(sources, finished_within(seconds, list(sources.values()), SSH_AT_ONCE), strict=True):
        if isinstance(result, Exception):
            gaps.append(f"{name}: {result.cause if isinstance(result, SlipwayError) else result}")
        else:
            files |= result
    return Collected(files, sorted(gaps))


def _gate(gate: GateRequest) -> Files:
    return gate.load_probe().evidence()


def _oci_balancers(footprint: Mapping[str, object]) -> Files:
    """On OKE the cluster makes them, so no gate knows them."""
    from slipway.oci import health
    from slipway.oci.footprint import Footprint

    return health.evidence(Footprint.model_validate(footprint))


def _host(host: SshHost, gaps: list[str]) -> Files:
    try:
        return parts_of(host, Script("gather-host", _SCRIPT_SECONDS, as_root=True), f"hosts/{host.name}")
    except SlipwayError as failure:
        gaps.append(f"the logs of {host.name}: {failure.cause}")
        return _console(host.name, host.machine) if host.machine else {}


def _console(name: str, machine: CloudMachine) -> Files:
    return {f"hosts/{name}/serial-console.log": machine.console()}


def parts_of(host: SshHost, script: Script, folder: str, data: str = "") -> Files:
    result = ssh.run(host, script, data)
    _, *parts = _PART.split(result.stdout)
    if not parts:
        raise SlipwayError(f"{script.name} gave nothing on {host}: {result.complaint}", "Check sudo there.")
    return {f"{folder}/{name}": text.strip() + "\n" for name, text in zip(parts[::2], parts[1::2], strict=True)}
