"""Debian root file systems for hosts, and packages to go with them."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from localcloud.errors import run_tool
from localcloud.toolchain.cache import cached

ImageName = Literal["base", "node"]

SUITE = "trixie"
# mmdebstrap lists its default mirror's main suite first. Updates are left out, so that there is one index to serve.
_MAIN_SUITE_ONLY = '--setup-hook=sed -i "1!d" "$1/etc/apt/sources.list"'
_BASE = (
    "ca-certificates",
    "cloud-init",
    "curl",
    "dbus",
    "iproute2",
    "less",
    "openssh-server",
    "procps",
    "python3",
    "sudo",
    "systemd",
    "systemd-sysv",
)
_NODE = ("busybox-static", "conntrack", "containerd", "containernetworking-plugins", "iptables", "nftables", "runc")
PACKAGES: dict[ImageName, tuple[str, ...]] = {"base": _BASE, "node": _BASE + _NODE}


def image(name: ImageName) -> Path:
    """A stock root file system. What makes it a localcloud host is added at boot."""
    packages = ",".join(PACKAGES[name])

    def build(directory: Path) -> None:
        bootstrap(directory / "root", "--variant=apt", f"--include={packages}")

    return cached(f"{name}-image", f"{SUITE} {packages}", build) / "root"


def bootstrap(target: Path, *options: str) -> None:
    """In namespaces of its own, an interrupted build leaves no mount or process behind."""
    apart = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
    run_tool(*apart, "mmdebstrap", "--mode=root", *options, _MAIN_SUITE_ONLY, SUITE, target)


def mirror() -> str:
    """The URL at which the images' apt looks for Debian."""
    return next(word for word in (image("base") / "etc/apt/sources.list").read_text().split() if "://" in word)


def download(packages: list[str], into: Path) -> None:
    """Fetches the .deb files that installing `packages` on the base image needs."""
    into.mkdir(parents=True, exist_ok=True)
    with apt(SUITE) as (root, environment):
        run_tool("apt-get", "install", "--yes", "--download-only", *packages, env=environment)
        for archive in (root / "var/cache/apt/archives").glob("*.deb"):
            shutil.move(archive, into / archive.name)


def extract(packages: list[str], into: Path, suite: str = SUITE) -> None:
    """Unpacks just these packages, without their dependencies or scripts."""
    into.mkdir(parents=True, exist_ok=True)
    with apt(suite) as (root, environment):
        run_tool("apt-get", "download", *packages, env=environment, cwd=root)
        for archive in root.glob("*.deb"):
            run_tool("dpkg-deb", "--extract", archive, into)


@contextmanager
def apt(suite: str, *, empty: bool = False) -> Iterator[tuple[Path, dict[str, str]]]:
    """A throwaway apt configuration. Unless `empty`, it sees the base image's packages as installed."""
    base = image("base")
    with tempfile.TemporaryDirectory(prefix="localcloud-apt-") as temporary:
        root = Path(temporary)
        for directory in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt/archives"):
            (root / directory).mkdir(parents=True)
        (root / "status").write_bytes(b"" if empty else (base / "var/lib/dpkg/status").read_bytes())
        shutil.copy(base / "usr/share/keyrings/debian-archive-keyring.gpg", root / "keyring.gpg")
        source = f"deb [signed-by={root}/keyring.gpg] {mirror()} {suite} main\n"
        (root / "etc/apt/sources.list").write_text(source)
        (root / "apt.conf").write_text(
            f'Dir "{root}"; Dir::State::status "{root}/status"; APT::Sandbox::User "root";\n'
            'Acquire::Languages "none"; Acquire::Retries "3"; APT::Install-Recommends "false";\n'
            # Whether an old index will do is for the machine's own apt to say: it may be set up for a snapshot.
            + run_tool("apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until")
        )
        environment = {**os.environ, "APT_CONFIG": str(root / "apt.conf")}
        run_tool("apt-get", "update", "--error-on=any", env=environment)
        yield root, environment
