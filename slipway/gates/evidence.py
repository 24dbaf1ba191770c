"""Collects the files of a bundle. A source that fails or hangs leaves a note, and stops no other."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.machines import CloudMachine
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within
from slipway.scripts import Script

Files = dict[str, str]
Sources = Mapping[str, Callable[[], Files]]  # By the name that a note would give them.

# Hosts write these lines, so a name can be no path.
_PART = re.compile(r"^==> (\w[\w.-]{0,60})$", re.MULTILINE)
SCRIPT_SECONDS = 60


@dataclass(frozen=True)
class Collected:
    files: Files
    gaps: list[str]  # What could not be had, and why.


def collect(sources: Sources, hosts: Iterable[SshHost], seconds: float) -> Collected:
    gaps: list[str] = []
    sources = {**sources, **{f"the host {it.name}": partial(_host, it, gaps) for it in hosts}}
    files: Files = {}
    for name, result in zip(sources, finished_within(seconds, list(sources.values()), SSH_AT_ONCE), strict=True):
        if isinstance(result, Exception):
            gaps.append(f"{name}: {result.cause if isinstance(result, SlipwayError) else result}")
        else:
            files |= result
    return Collected(files, sorted(gaps))


def _host(host: SshHost, gaps: list[str]) -> Files:
    try:
        return parts_of(host, Script("gather-host", SCRIPT_SECONDS, as_root=True), f"hosts/{host.name}")
    except SlipwayError as failure:
        gaps.append(f"the logs of {host.name}: {failure.cause}")
        return console(host.name, host.machine) if host.machine else {}


def console(name: str, machine: CloudMachine) -> Files:
    return {f"hosts/{name}/serial-console.log": machine.console()}


def parts_of(host: SshHost, script: Script, folder: str, data: str = "") -> Files:
    result = ssh.run(host, script, data)
    _, *parts = _PART.split(result.stdout)
    if not parts:
        raise SlipwayError(f"{script.name} gave nothing on {host}: {result.complaint}", "Check sudo there.")
    return {f"{folder}/{name}": text.strip() + "\n" for name, text in zip(parts[::2], parts[1::2], strict=True)}
