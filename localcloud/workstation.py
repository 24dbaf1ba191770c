"""The operator's computer in the emulated world, on which `localcloud run` runs its command."""

import os
import secrets
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

from localcloud import cgroups, control, kernel, sandbox
from localcloud.errors import LocalcloudError
from localcloud.home import Home
from localcloud.toolchain import Toolchain
from localcloud.toolchain.cache import cache_directory
from localcloud.toolchain.system import SYSTEM_PATH

# Only what is listed gets in, so no credential, agent, proxy or state backend does.
_INHERITED = (
    *("CI", "COLORTERM", "COLUMNS", "FORCE_COLOR", "LANG", "LC_*", "LINES", "NO_COLOR", "TERM", "TMPDIR", "TZ"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"),
)


class CommandNotRunError(LocalcloudError):
    """Carries the status that a shell would give."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def furnish(home: Home, toolchain: Toolchain, ca_certificate: Path) -> dict[str, str]:
    """Makes the operator's home directory, tools and state backend. Returns the variables that lead to them."""
    operator, tools, state = home.world / "operator", home.world / "bin", home.world / "pulumi-state"
    for directory in (operator, operator / ".pulumi", tools, state):
        directory.mkdir()
    for program in (toolchain.engine / "pulumi", toolchain.bin / "kubectl", toolchain.bin / "helm"):
        (tools / program.name).symlink_to(program)
    (home.world / "passwd").write_text(_with_root_home(Path("/etc/passwd").read_text(), operator))
    return {
        "HOME": str(operator),
        "USER": "root",
        "LOGNAME": "root",
        "PATH": str(tools),
        "LOCALCLOUD_HOME": str(home.path),
        "LOCALCLOUD_CACHE": str(cache_directory()),
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"), str(ca_certificate)),
        "PULUMI_HOME": str(operator / ".pulumi"),
        "PULUMI_BACKEND_URL": f"file://{state}",
        "PULUMI_CONFIG_PASSPHRASE": secrets.token_hex(16),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def environment(caller: Mapping[str, str], world: Mapping[str, str]) -> dict[str, str]:
    """The caller's PATH stays, behind the world's tools, but without our venv: nothing may rely on its activation."""
    kept = {name: value for name, value in caller.items() if any(fnmatchcase(name, glob) for glob in _INHERITED)}
    venv = Path(sys.prefix, "bin").resolve() if sys.prefix != sys.base_prefix else None
    path = [entry for entry in caller.get("PATH", SYSTEM_PATH).split(":") if Path(entry).resolve() != venv]
    return {**kept, **world, "PATH": ":".join([world["PATH"], *path])}


def run(home: Home, address: str, argv: Sequence[str]) -> NoReturn:
    """Becomes `argv`, so that signals, the terminal and the exit status need no relaying."""
    visit = control.call(home, "visit", address=address)
    daemon = f"/proc/{control.daemon_pid(home)}"
    variables = environment(os.environ, {**visit["environment"], "SSH_AUTH_SOCK": f"{daemon}/{visit['agent']}"})
    # The command itself may come from the venv, as it would in the caller's shell.
    program = shutil.which(argv[0], path=f"{visit['environment']['PATH']}:{os.environ.get('PATH', SYSTEM_PATH)}")
    with Path(f"{daemon}/root{visit['netns']}").open("rb") as netns:
        kernel.join_network(netns.fileno())
    cgroups.create(f"{home.cgroup}/commands").write_text("0")
    kernel.unshare(kernel.MOUNT_NAMESPACE)
    sandbox.use_world_names(home)
    kernel.bind(home.world / "passwd", "/etc/passwd")  # ssh and Go find the home directory here, not in HOME.
    become(program or argv[0], argv, variables)


def become(program: str, argv: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(program, [program, *argv[1:]], variables)
    except OSError as error:
        status = 127 if isinstance(error, FileNotFoundError) else 126
        raise CommandNotRunError(f"cannot run {argv[0]}: {error.strerror}.", status) from error


def _with_root_home(passwd: str, directory: Path) -> str:
    entries = [line.split(":") for line in passwd.splitlines()]
    for entry in entries:
        if entry[2:3] == ["0"]:
            entry[5] = str(directory)
    return "".join(":".join(entry) + "\n" for entry in entries)
