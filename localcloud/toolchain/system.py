"""What localcloud needs of the machine itself."""

import os
import platform
import shutil
import sys
from pathlib import Path

from localcloud.errors import LocalcloudError, run_tool
from localcloud.locks import exclusive
from localcloud.toolchain.cache import cache_directory, progress

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# A program on the PATH or a file, and the Debian package that has it.
PACKAGES = {
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
    "gpg": "gpg",
    "gpg-agent": "gpg-agent",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "mount": "mount",
    "nft": "nftables",
    "nsenter": "util-linux",
    "runc": "runc",
    "ssh": "openssh-client",
    "unshare": "util-linux",
    "/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
}


def require_linux_root() -> None:
    if platform.system() != "Linux":
        raise LocalcloudError(
            f"it needs Linux namespaces and cgroups, and this is {platform.system()}. Run it in a Linux VM."
        )
    if os.geteuid() != 0:
        raise LocalcloudError("it needs root, to create namespaces, mounts and cgroups. Run it with sudo.")


def install_missing_tools() -> None:
    """Worlds that start together take turns, since apt refuses a second caller."""
    cache_directory().mkdir(parents=True, exist_ok=True)
    with exclusive(cache_directory() / "system.lock"):
        _install_missing()


def _install_missing() -> None:
    missing = sorted({package for need, package in PACKAGES.items() if not _present(need)})
    if not missing:
        return
    if not _present("apt-get"):
        raise LocalcloudError(
            f"some system tools are missing. Install your distribution's packages for: {', '.join(missing)}."
        )
    environment = {**os.environ, "PATH": SYSTEM_PATH, "DEBIAN_FRONTEND": "noninteractive"}
    with progress(f"installing {', '.join(missing)} with apt-get"):
        try:
            run_tool("apt-get", "update", env=environment)
        except LocalcloudError as error:  # One broken third-party source need not stop the install.
            print(f"localcloud: warning: {error}", file=sys.stderr)
        run_tool("apt-get", "install", "--yes", "--no-install-recommends", *missing, env=environment)


def _present(need: str) -> bool:
    return Path(need).exists() if need.startswith("/") else shutil.which(need) is not None


def with_system_path(path: str) -> str:
    """`su` and cron leave the sbin directories, where nft and runc are, off the PATH."""
    return ":".join(dict.fromkeys(filter(None, f"{path}:{SYSTEM_PATH}".split(":"))))
