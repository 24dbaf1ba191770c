"""Signed apt repositories of uncompressed packages, which cost a host little time to install."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

from localcloud.errors import run_tool
from localcloud.mirror.files import place, sha256

Gpg = tuple[str, ...]  # A command line that holds a signing key.


def pack(unpacked: Path, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    run_tool("dpkg-deb", "-Znone", "--build", unpacked, directory)


@contextmanager
def new_key(owner: str) -> Iterator[Gpg]:
    with tempfile.TemporaryDirectory(prefix="localcloud-gpg-") as home:  # gpg's agent ends when its home is gone.
        gpg = ("gpg", "--homedir", home, "--batch", "--passphrase", "")
        run_tool(*gpg, "--quick-generate-key", f"localcloud's mirror of {owner}", "ed25519", "sign", "never")
        yield gpg


def index(root: Path, pattern: str = "*.deb") -> str:
    """Of the packages below `root`."""
    return "\n".join(
        f"{run_tool('dpkg-deb', '--field', archive)}"
        f"Filename: {archive.relative_to(root)}\nSize: {archive.stat().st_size}\nSHA256: {sha256(archive)}\n"
        for archive in sorted(root.rglob(pattern))
    )


def publish(gpg: Gpg, release: Path, indexes: Mapping[str, str], fields: Mapping[str, str]) -> None:
    """Writes each index below `release`, and signs the list of them."""
    header = {**fields, "Architectures": "amd64", "Date": formatdate(usegmt=True)}
    lines = [*(f"{name}: {value}" for name, value in header.items()), "SHA256:"]
    for name, listing in indexes.items():
        place(file := release / name).write_text(listing)
        lines.append(f" {sha256(file)} {file.stat().st_size} {name}")
    (release / "Release").write_text(text := "\n".join([*lines, ""]))
    (release / "InRelease").write_text(run_tool(*gpg, "--clearsign", stdin=text))
    (release / "Release.gpg").write_text(run_tool(*gpg, "--armor", "--detach-sign", stdin=text))


def public_key(gpg: Gpg) -> str:
    return run_tool(*gpg, "--armor", "--export")
