"""What a known_hosts file says of one host. OpenSSH matches the lines, so that both trust the same keys."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import asyncssh

from slipway.errors import SettingError
from slipway.runtime.system import find_program

AUTHORITY, REVOKED = "@cert-authority", "@revoked"


class Entry(NamedTuple):
    marker: str
    key: str

    def __str__(self) -> str:
        return f"{self.marker} {self.key}".strip()


def entries(file: str, address: str, port: int) -> list[Entry]:
    """As ssh does, it takes the bare name's keys for a port that has none. A revocation under either name counts."""
    names = [address] if port == 22 else [f"[{address}]:{port}", address]
    found = [list(_matches(file, name)) for name in names]
    revoked = [it for listed in found for it in listed if it.marker == REVOKED]
    vouching = next(filter(None, ([it for it in listed if it.marker != REVOKED] for listed in found)), [])
    return [*(it for it in vouching if Entry(REVOKED, it.key) not in revoked), *revoked]


def _matches(file: str, name: str) -> Iterator[Entry]:
    path = Path(file).expanduser()
    try:
        path.open("rb").close()
    except FileNotFoundError:
        return
    except OSError as problem:
        cause = f"{file} cannot be read: {problem.strerror}."
        raise SettingError("ssh.knownHosts", cause, "Fix that, or name another file.") from None
    command = [find_program("ssh-keygen", "Install the OpenSSH client."), "-F", name, "-f", str(path)]
    said = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL).stdout
    for words in (line.split() for line in said.split("\n") if line.strip() and not line.startswith("#")):
        marker = words.pop(0) if words[0].startswith("@") else ""
        try:
            key = asyncssh.import_public_key(" ".join(words[1:3]))
        except ValueError:  # ssh passes over such a line too.
            continue
        yield Entry(marker, " ".join(key.export_public_key().decode().split()[:2]))
