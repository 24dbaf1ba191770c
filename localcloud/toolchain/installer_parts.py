"""The parts that Debian's installer downloads, built unchanged from Debian's source packages."""

from pathlib import Path

from localcloud.toolchain import debian
from localcloud.toolchain.cache import cached

# Those of a plain install. LVM, RAID and encryption are left out.
_SOURCES = " ".join(
    (
        *("apt-setup", "base-installer", "clock-setup", "debian-installer-utils", "debootstrap", "finish-install"),
        *("grub-installer", "hw-detect", "os-prober", "pkgsel", "tzsetup", "user-setup"),
        *(f"partman-{it}" for it in ("auto", "base", "basicfilesystems", "basicmethods", "efi", "ext3")),
        *("partman-partitioning", "partman-target"),
    )
)
_BUILD = f"""set -e
sed -i 'p; s/^deb /deb-src /' /etc/apt/sources.list
apt-get update
apt-get build-dep --yes {_SOURCES}
mkdir /build && cd /build
apt-get source {_SOURCES}
export DEB_BUILD_OPTIONS=nocheck
printf '%s\\n' */ | xargs -P "$(nproc)" -I @ env --chdir=@ dpkg-buildpackage --build=binary --no-sign
mkdir /parts && mv ./*.udeb /parts
"""


def folder() -> Path:
    def build(directory: Path) -> None:
        (script := directory / "build").write_text(_BUILD)
        hooks = (f"upload {script} /build.sh", 'chroot "$1" sh /build.sh', f"sync-out /parts {directory}")
        debian.bootstrap(Path("/dev/null"), "--variant=buildd", *(f"--customize-hook={it}" for it in hooks))

    return cached("installer-parts", f"{debian.SUITE} {_BUILD}", build)
