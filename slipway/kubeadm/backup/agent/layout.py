"""Format 1 of a backup, as docs/backup.md describes it. Every later release must open what this writes."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from . import BackupFailed

FORMAT = 1
MANIFEST, SNAPSHOT = "manifest.json", "etcd.db"
_PKI = "etc/kubernetes/pki"
AUTHORITY = f"{_PKI}/ca.crt"
KEYS = (
    AUTHORITY,
    *(f"{_PKI}/{name}" for name in ("ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.key", "sa.pub")),
    "etc/slipway/apiserver/encryption.json",
)
# Separate etcd hosts never give their authority's key to a control plane.
ETCD_KEYS = (f"{_PKI}/etcd/ca.crt", f"{_PKI}/etcd/ca.key")
_CHUNK = 1 << 20


def authority_id(certificate: bytes) -> str:
    return hashlib.sha256(certificate.strip()).hexdigest()[:8]


def digest(path: Path, length: int | None = None) -> str:
    found, left = hashlib.sha256(), path.stat().st_size if length is None else length
    with path.open("rb") as file:
        while chunk := file.read(min(_CHUNK, left)):
            found.update(chunk)
            left -= len(chunk)
    return found.hexdigest()


def require_whole(snapshot: Path) -> None:
    """etcd ends a snapshot with the SHA-256 of what came before."""
    length = max(0, snapshot.stat().st_size - hashlib.sha256().digest_size)
    with snapshot.open("rb") as file:
        file.seek(length)
        if not length or file.read().hex() != digest(snapshot, length):
            raise BackupFailed("etcd's snapshot does not match its own checksum", "Check this host's disk and memory.")


def write(into: IO[bytes], facts: Mapping[str, object], snapshot: Path, root: Path) -> None:
    files = {name: root / name for name in KEYS}
    if all((root / name).exists() for name in ETCD_KEYS):
        files |= {name: root / name for name in ETCD_KEYS}
    files[SNAPSHOT] = snapshot
    manifest = json.dumps({"format": FORMAT, **facts, "files": {name: digest(it) for name, it in files.items()}})
    with tarfile.open(fileobj=into, mode="w|gz") as archive:
        archive.addfile(member(MANIFEST, len(manifest)), io.BytesIO(manifest.encode()))
        for name, path in files.items():
            with path.open("rb") as file:
                archive.addfile(member(name, path.stat().st_size), file)


def member(name: str, size: int) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.size, info.mode = size, 0o600
    return info
