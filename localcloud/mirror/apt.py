"""Debian's archive: some of Debian's packages, unchanged but for their compression.

The index lists only these, since reading Debian's own would cost each host seconds. So it has a key of its own.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from localcloud.errors import run_tool
from localcloud.mirror import debs, installer
from localcloud.mirror.files import fingerprint, place, sha256
from localcloud.toolchain import Toolchain, debian
from localcloud.toolchain.cache import cached

PACKAGES = [
    *("age", "apt-transport-https", "bind9-dnsutils", "ca-certificates", "conntrack", "containerd", "curl"),
    *("dnsmasq-base", "gpg", "haproxy", "iptables", "jq", "keepalived", "nftables", "python3-botocore", "python3-venv"),
    "unattended-upgrades",
]
KEY = "archive-key.asc"
_INDEX = "main/binary-amd64/Packages"


def host() -> str:
    return urlsplit(debian.mirror()).netloc


def prepare(toolchain: Toolchain) -> Path:
    # What these packages need depends on the versions that the image already has.
    installed = sha256(toolchain.image("base") / "var/lib/dpkg/status")
    more = fingerprint(Path(installer.__file__)) if toolchain.has_vms else ""
    return cached("mirror-debian", f"{installed} {PACKAGES} {more}", partial(_build, toolchain))


def _build(toolchain: Toolchain, tree: Path) -> None:
    root = tree / host() / "debian"
    with tempfile.TemporaryDirectory(prefix="localcloud-debs-") as temporary, debs.new_key("Debian") as gpg:
        folder = Path(temporary)
        place(tree / host() / KEY).write_text(debs.public_key(gpg))
        debian.download(PACKAGES, folder)
        priorities = installer.download(PACKAGES, folder, root) if toolchain.has_vms else {}
        for archive in sorted(folder.iterdir()):
            run_tool("dpkg-deb", "--raw-extract", archive, unpacked := archive.with_suffix(""))
            if toolchain.has_vms:
                installer.fit(unpacked, priorities, gpg)
            debs.pack(unpacked, root / "pool/main")
            shutil.rmtree(unpacked)
        indexes = {_INDEX: debs.index(root), **(installer.indexes(root) if toolchain.has_vms else {})}
        for archive_name, suffix, listed in (
            ("debian", "", indexes),
            ("debian", "-updates", {_INDEX: ""}),
            ("debian-security", "-security", {_INDEX: ""}),
        ):
            codename = debian.SUITE + suffix
            fields = {"Origin": "Debian", "Suite": f"stable{suffix}", "Codename": codename, "Components": "main"}
            debs.publish(gpg, tree / host() / archive_name / "dists" / codename, listed, fields)
        (root / "dists/stable").symlink_to(debian.SUITE)
