"""Decrypts a backup, and checks that it is intact. Every format that was ever written must stay readable here."""

import hashlib
import json
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyrage
from pydantic import BaseModel, Field

from slipway.errors import SlipwayError
from slipway.kubeadm.backup.agent import layout
from slipway.kubeadm.backup.keys import Opener
from slipway.kubeadm.backup.spec import Cluster

_AGE_HEADER = b"age-encryption.org/v1\n"
_LARGEST_SMALL_FILE = 1 << 20
_CHUNK = 1 << 20
_ANOTHER = "Take another backup from `slipway backup list -s STACK`."
_SETTINGS = {"api_name": "dns.baseDomain", "pod_cidr": "kubernetes.podCidr", "service_cidr": "kubernetes.serviceCidr"}
_REBUILD = "Restore it into an empty stack whose"


class Manifest(BaseModel):
    name: str
    api_name: str
    pod_cidr: str
    service_cidr: str
    kubernetes: str = Field(pattern=r"^v1\.[0-9]+\.[0-9]+")
    taken: int
    revision: int
    files: dict[str, str]


@dataclass(frozen=True)
class Opened:
    manifest: Manifest
    keys: dict[str, bytes]  # By their path on a control plane.
    snapshot: IO[bytes]

    @property
    def authority(self) -> str:
        return layout.authority_id(self.keys[layout.AUTHORITY])


@contextmanager
def opened(path: Path, identities: Sequence[Opener]) -> Iterator[Opened]:
    """What is decrypted lies only in files without a name, which end with this process."""
    with tempfile.TemporaryFile() as snapshot:
        with tempfile.TemporaryFile() as plain:
            try:
                _decrypt(path, identities, plain)
                found = _unpack(path.name, plain, snapshot)
            except OSError as failure:
                fix = "Check the file, and that this machine's temporary folder has room for it."
                raise SlipwayError(f"Cannot open the backup {path.name}: {failure.strerror}.", fix) from None
        yield found


def require_match(manifest: Manifest, cluster: Cluster, version: str) -> None:
    """Refuses a backup that this stack cannot restore."""
    if manifest.name != cluster.name:
        cause = f"This backup is of the cluster {manifest.name}, and the stack's is {cluster.name}."
        raise SlipwayError(cause, "Take one of this cluster's from `slipway backup list -s STACK`.")
    for field, setting in _SETTINGS.items():
        if (was := getattr(manifest, field)) != (now := getattr(cluster, field)):
            cause = f"The backup's cluster had {was} where this stack has {now}."
            raise SlipwayError(cause, f"{_REBUILD} {setting} is as it was.")
    theirs, ours = (int(it.split(".")[1]) for it in (manifest.kubernetes, version))
    fix = f'{_REBUILD} kubernetes.version is "1.{theirs}".'
    if theirs > ours:
        raise SlipwayError(f"The backup is of Kubernetes 1.{theirs}, whose data 1.{ours} may not understand.", fix)
    # The next minor reads the data, as it does after an upgrade.
    if theirs < ours - 1:
        raise SlipwayError(f"The backup is of Kubernetes 1.{theirs}, and going to 1.{ours} would skip a minor.", fix)


def _decrypt(path: Path, identities: Sequence[Opener], plain: IO[bytes]) -> None:
    with path.open("rb") as sealed:
        if sealed.read(len(_AGE_HEADER)) != _AGE_HEADER:
            raise SlipwayError(f"{path.name} is not a backup: it does not begin as a file of age does.", _ANOTHER)
        sealed.seek(0)
        try:
            pyrage.decrypt_io(sealed, plain, list(identities))
        except (pyrage.DecryptError, OSError) as failure:
            if "No matching keys" in str(failure):
                fix = "Give the key of that time with --key FILE."
                raise SlipwayError(f"{path.name} was encrypted for another key.", fix) from None
            if "No space left" in str(failure):
                raise OSError(0, "no space is left to decrypt it") from None
            raise SlipwayError(f"{path.name} is cut short or damaged: {failure}.", _ANOTHER) from None
    plain.seek(0)


def _unpack(name: str, plain: IO[bytes], snapshot: IO[bytes]) -> Opened:
    """No name in the archive is used as a path."""
    try:
        with tarfile.open(fileobj=plain, mode="r:gz") as archive:
            manifest = _manifest(name, _small(archive, layout.MANIFEST))
            keys = {path: _small(archive, path) for path in (*layout.KEYS, *manifest.files.keys() & layout.ETCD_KEYS)}
            source, summed = _member(archive, layout.SNAPSHOT), hashlib.sha256()
            while chunk := source.read(_CHUNK):
                snapshot.write(chunk)
                summed.update(chunk)
    except (tarfile.TarError, zlib.error, EOFError, LookupError, ValueError, TypeError):
        raise SlipwayError(f"{name} decrypts, but does not hold the parts of a Slipway backup.", _ANOTHER) from None
    sums = {path: hashlib.sha256(it).hexdigest() for path, it in keys.items()} | {layout.SNAPSHOT: summed.hexdigest()}
    if altered := sorted(path for path, it in sums.items() if manifest.files.get(path) != it):
        raise SlipwayError(f"In {name}, {', '.join(altered)} is not what the manifest lists.", _ANOTHER)
    snapshot.seek(0)
    return Opened(manifest, keys, snapshot)


def _manifest(name: str, text: bytes) -> Manifest:
    document = json.loads(text)
    if document["format"] > layout.FORMAT:
        cause = f"{name} has format {document['format']}, and this release of Slipway reads up to {layout.FORMAT}."
        raise SlipwayError(cause, "Use the release that wrote it, or a later one.")
    return Manifest.model_validate(document)


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if (file := archive.extractfile(name)) is None:
        raise LookupError(name)
    return file


def _small(archive: tarfile.TarFile, name: str) -> bytes:
    return _member(archive, name).read(_LARGEST_SMALL_FILE)
