"""Debian 13's QEMU, with its firmware and iPXE. It runs on that release's own libraries, whatever this machine has."""

import shutil
from pathlib import Path

from localcloud.errors import run_tool
from localcloud.toolchain import debian
from localcloud.toolchain.cache import cached

_PACKAGES = ["ipxe-qemu", "ovmf", "qemu-system-x86"]
_LIBRARIES = "usr/lib/x86_64-linux-gnu"


def root() -> Path:
    def build(directory: Path) -> None:
        debian.download(_PACKAGES, archives := directory / "archives")
        for archive in archives.iterdir():
            run_tool("dpkg-deb", "--extract", archive, directory)
        shutil.rmtree(archives)

    return cached("qemu", f"{debian.image('base')} {_PACKAGES}", build)


def command() -> list[str]:
    """The arguments of `env`."""
    own, base = root(), debian.image("base") / _LIBRARIES
    loader = [f"{base}/ld-linux-x86-64.so.2", "--library-path", f"{own / _LIBRARIES}:{base}"]
    firmware = ["-L", f"{own}/usr/share/qemu", "-L", f"{own}/usr/share/seabios"]
    return [f"QEMU_MODULE_DIR={own / _LIBRARIES}/qemu", *loader, f"{own}/usr/bin/qemu-system-x86_64", *firmware]


def uefi(part: str) -> Path:
    """CODE, or a fresh copy's VARS."""
    return root() / f"usr/share/OVMF/OVMF_{part}_4M.fd"
