"""What Debian's archive must also hold in a world with virtual machines: the installer, and a whole system.

The installer and the system that it makes trust only Debian's keys, so the two packages that carry those get the
mirror's as well. Nothing else in them changes.
"""

import gzip
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from localcloud.errors import run_tool
from localcloud.mirror import debs
from localcloud.mirror.files import place
from localcloud.toolchain import debian, installer_parts

_NETBOOT = "debian-installer-13-netboot-amd64"
_IMAGES = "usr/lib/debian-installer/images/13/amd64"
_SYSTEM = (
    *("busybox", "console-setup", "dbus", "initramfs-tools", "installation-report", "linux-image-amd64", "locales"),
    *("openssh-server", "os-prober", "pciutils", "python3", "sudo", "systemd-timesyncd", "tasksel", "usbutils", "zstd"),
)
# The boot loaders conflict, so apt is asked for each by itself.
_APART = (("grub-pc",), ("grub-efi-amd64", "grub-efi-amd64-signed", "shim-signed", "efibootmgr"), ("ipxe", _NETBOOT))
_PARTS = "pool/installer"
_DRIVERS = ("crypto", "drivers/block", "drivers/md", "fs/efivarfs", "fs/ext4", "fs/jbd2", "fs/mbcache.ko.xz", "lib")
_TOOLS = (
    *("dosfstools", "e2fsprogs", "libcom-err2", "libdevmapper1.02.1", "libext2fs2t64", "libparted-fs-resize0t64"),
    "libparted2t64",
)
_PROVIDED = (
    "dosfstools-udeb, e2fsprogs-udeb, efi-modules, ext2-modules, ext4-modules, grub-mount-udeb, "
    "libparted-fs-resize0-udeb, libparted2-udeb, md-modules, rdate-udeb"
)


def download(packages: Sequence[str], into: Path, archive: Path) -> dict[str, str]:
    """Packages go `into` a folder, and the installer's parts into the `archive`. Gives the base system's priorities."""
    priorities: dict[str, str] = {}
    with debian.apt(debian.SUITE, empty=True) as (root, environment):
        for priority in ("required", "important"):
            found = run_tool("apt", "list", f"?priority({priority})", env=environment)
            priorities |= dict.fromkeys(re.findall(r"^(\S+)/", found, re.MULTILINE), priority)
        for wanted in ((*priorities, *packages, *_SYSTEM), *((*priorities, *it) for it in _APART)):
            run_tool("apt-get", "install", "--yes", "--download-only", *wanted, env=environment)
        for file in (root / "var/cache/apt/archives").glob("*.deb"):
            shutil.move(file, into / file.name)
    shutil.copytree(installer_parts.folder(), archive / _PARTS)
    _pack_tools(next(into.glob("linux-image-6*")), archive / _PARTS)
    return priorities


def _pack_tools(kernel_package: Path, into: Path) -> None:
    """The drivers and programs for disks, which would take hours to build. Their ordinary packages have them too."""
    with tempfile.TemporaryDirectory() as temporary:
        whole, part = Path(temporary, "whole"), Path(temporary, "part")
        debian.extract([*_TOOLS], part)
        shutil.rmtree(part / "usr/share")
        run_tool("dpkg-deb", "--extract", kernel_package, whole)
        (modules,) = (whole / "usr/lib/modules").iterdir()
        for name in _DRIVERS:
            (modules / "kernel" / name).rename(place(part / modules.relative_to(whole) / "kernel" / name))
        control = (
            "Package: disk-tools\nVersion: 1\nArchitecture: amd64\nMaintainer: localcloud <localcloud@example.com>\n"
            f"Priority: standard\nKernel-Version: {modules.name}\nDescription: For disks\nProvides: {_PROVIDED}\n"
        )
        place(part / "DEBIAN/control").write_text(control)
        run_tool("dpkg-deb", "-Zgzip", "--build", part, into / "disk-tools.udeb")


def indexes(archive: Path) -> dict[str, str]:
    return {
        "main/debian-installer/binary-amd64/Packages": debs.index(archive, "*.udeb"),
        "main/binary-amd64/Release": "Archive: stable\nOrigin: Debian\nComponent: main\nArchitecture: amd64\n",
    }


def fit(unpacked: Path, priorities: Mapping[str, str], gpg: debs.Gpg) -> None:
    name, control = unpacked.name.partition("_")[0], unpacked / "DEBIAN/control"
    # The installer picks the base system by the archive's priorities, which override the packages' own.
    others = re.sub(r"(?m)^Priority: .*\n", "", control.read_text().strip() + "\n")
    control.write_text(f"{others}Priority: {priorities.get(name, 'optional')}\n")
    if name == "debian-archive-keyring":
        _add_key(unpacked / "usr/share/keyrings/debian-archive-keyring.pgp", gpg)
        place(unpacked / "etc/apt/trusted.gpg.d/localcloud.asc").write_text(debs.public_key(gpg))
    elif name == _NETBOOT:
        shutil.rmtree(unpacked / _IMAGES / "gtk")
        _add_key_to_initrd(unpacked / _IMAGES / "text/debian-installer/amd64/initrd.gz", gpg)


def _add_key(keyring: Path, gpg: debs.Gpg) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_tool(*gpg, "--output", key := Path(folder, "key"), "--export")
        with place(keyring).open("ab") as end:
            end.write(key.read_bytes())


def _add_key_to_initrd(initrd: Path, gpg: debs.Gpg) -> None:
    """The kernel unpacks one archive after another, and a later file wins."""
    keyring, busybox = "usr/share/keyrings/debian-archive-keyring.pgp", debian.image("node") / "usr/bin/busybox"
    with tempfile.TemporaryDirectory() as folder:
        _add_key(Path(folder, keyring), gpg)
        run_tool(busybox, "cpio", "-o", "-H", "newc", "-F", "more", stdin=keyring, cwd=Path(folder))
        with initrd.open("ab") as end:
            end.write(gzip.compress(Path(folder, "more").read_bytes()))
