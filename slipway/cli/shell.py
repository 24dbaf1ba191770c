"""slipway ssh. It hands over to OpenSSH, which knows terminals."""

import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from slipway import ssh
from slipway.hosts import SshHost, host_section
from slipway.kubernetes.kubeconfig import write_private
from slipway.runtime.system import find_program
from slipway.runtime.workspace import Workspace

_ADMIN_ENV = "/var/lib/slipway/admin/env"
_SSH_FAILED = 255


def _write_config(host: SshHost, folder: Path) -> Path:
    hops = [hop for hop in (host.bastion, host) if hop]
    known_hosts, config = folder / "known_hosts", folder / "config"
    known_hosts.write_text("".join(f"{hop.name} {hop.host_key}\n" for hop in hops))
    sections = []
    for hop in hops:
        login = {"User": hop.user}
        if hop.private_key:
            write_private(key := folder / f"{hop.name}.key", hop.private_key)
            login |= {"IdentityFile": f'"{key}"', "IdentitiesOnly": "yes", "IdentityAgent": "none"}
        route = {"HostName": hop.address, "Port": hop.port, "ProxyJump": hop.bastion.name if hop.bastion else "none"}
        sections.append(host_section(hop.name, f'"{known_hosts}"', **route, **login))
    config.write_text("".join(sections))
    return config


def _remote_command(host: SshHost, command: Sequence[str]) -> list[str]:
    """On an existing machine kubectl and Helm would otherwise act on its owner's cluster."""
    line = [shlex.join(command)] if len(command) > 1 else list(command)
    if host.machine:
        return line
    start = f'[[ ! -r {_ADMIN_ENV} ]] || . {_ADMIN_ENV}; exec "$SHELL" "$@"'
    return [shlex.join(["bash", "-c", start, "slipway", *(["-c", *line] if line else ["-l"])])]


def run_ssh(host: SshHost, command: Sequence[str], workspace: Workspace) -> int:
    """One word is a shell command line, as for ssh. Several are a program and its arguments, and stay as typed."""
    program = find_program("ssh", "Install the OpenSSH client.")
    remote = _remote_command(host, command)
    terminal = ["-t"] if remote and not command else []
    with tempfile.TemporaryDirectory() as folder:
        config = _write_config(host, Path(folder))
        process = subprocess.Popen([program, "-F", str(config), *terminal, "--", host.name, *remote])
        # ssh ends first, so that the key's file is removed.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _: process.send_signal(received))
        status = process.wait()
    if status == _SSH_FAILED and (first := host.bastion or host).machine:
        _say_why_unreachable(first, workspace)
    return status if status >= 0 else 128 - status


def _say_why_unreachable(host: SshHost, workspace: Workspace) -> None:
    """Of a firewall that shuts this machine out, OpenSSH says only that time ran out."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    try:
        ssh.log_in(host)
    except ssh.SshError as failure:
        print(workspace.named(f"error: {failure}"), file=sys.stderr)
