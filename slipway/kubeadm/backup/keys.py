"""age keys. Hosts get only the public half, so a stolen host opens no older backup."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import pyrage
from cryptography.hazmat.primitives import serialization

from slipway.errors import SlipwayError

Opener: TypeAlias = pyrage.x25519.Identity | pyrage.ssh.Identity
NEW_KEY = "slipway backup new-key | pulumi config set -s STACK --secret --path slipway:backup.key"


def generate() -> str:
    return str(pyrage.x25519.Identity.generate())


def identities(text: str, source: str) -> list[pyrage.x25519.Identity]:
    """As age reads a key file. The first key encrypts, and any of them decrypts."""
    lines = [line for line in map(str.strip, text.lstrip("\ufeff").splitlines()) if line and not line.startswith("#")]
    try:
        found = [pyrage.x25519.Identity.from_str(line) for line in lines]
    except (pyrage.IdentityError, ValueError):
        found = []
    if not found:
        fix = "Each of its lines must be a whole key that starts with AGE-SECRET-KEY-1, or a comment."
        raise SlipwayError(f"{source} is not an age key.", fix)
    return found


def openers(text: str, source: str) -> Sequence[Opener]:
    """An SSH key will do too, as it does for age."""
    if text.startswith("-----BEGIN OPENSSH"):
        with suppress(pyrage.IdentityError):
            return [pyrage.ssh.Identity.from_buffer(text.encode())]
    return identities(text, source)


def ssh_recipient(private_key: str) -> str:
    public = serialization.load_ssh_private_key(private_key.encode(), None).public_key()
    return public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def recipient(text: str, source: str) -> str:
    return str(identities(text, source)[0].to_public())
