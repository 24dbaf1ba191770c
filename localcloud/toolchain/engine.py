"""The Pulumi CLI that a world runs. LOCALCLOUD_PULUMI chooses it."""

import os
from functools import partial
from pathlib import Path

from localcloud.errors import LocalcloudError
from localcloud.toolchain import conda, go
from localcloud.toolchain.cache import cached

VARIABLE = "LOCALCLOUD_PULUMI"
OLDEST, CURRENT = "oldest", "current"
_CURRENT = go.Tool(
    "pulumi",
    "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    "v3.277.0",
    "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
)


def chosen() -> str:
    return os.environ.get(VARIABLE) or OLDEST


def folder(choice: str) -> Path:
    """Holds `pulumi` and, beside it as in a release, a Python language host."""
    oldest = conda.prefix() / "bin"
    if choice == OLDEST:
        return oldest
    cli = _CURRENT.binary() if choice == CURRENT else _given(choice)
    made = cli.stat()
    return cached("engine", f"{cli} {made.st_size} {made.st_mtime} {oldest}", partial(_assemble, cli, oldest))


def _given(choice: str) -> Path:
    cli = Path(choice)
    if not (cli.is_absolute() and cli.is_file() and os.access(cli, os.X_OK)):
        raise LocalcloudError(
            f"{VARIABLE} is {choice!r}, which names no Pulumi CLI. "
            f"Set it to {OLDEST}, {CURRENT}, or the absolute path of a `pulumi` program."
        )
    return cli.resolve()


def _assemble(cli: Path, oldest: Path, directory: Path) -> None:
    """A CLI that came with no language host of its own gets the oldest's."""
    hosts = {it.name: it for source in (oldest, cli.parent) for it in source.glob("pulumi-*python*")}
    for name, program in hosts.items():
        (directory / name).symlink_to(program)
    # A copy, because Pulumi follows a link to itself before it looks beside itself.
    (directory / "pulumi").write_bytes(cli.read_bytes())
    (directory / "pulumi").chmod(0o755)
