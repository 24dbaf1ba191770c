"""The operator's own SSH files and agent, which are used only to put the stack's key on a machine."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import asyncssh

from slipway.config.values import VERIFIABLE_HOST_KEYS
from slipway.errors import SettingError
from slipway.ssh import SshError
from slipway.ssh.agent import NoAgentKeys, agent_keys
from slipway.ssh.client_config import Entry
from slipway.ssh.known_hosts import REVOKED, entries


def vouching_keys(file: str, own: Entry, address: str, port: int) -> list[str]:
    """Keys, and after their markers any authorities and revocations. Empty if nothing vouches for the host."""
    place = (own.key_alias, 22) if own.key_alias else (address, port)  # ssh files an alias without its port.
    found = [it for each in dict.fromkeys((file, *own.known_hosts_files)) for it in entries(each, *place)]
    usable = [it for it in found if it.marker or it.key.startswith(VERIFIABLE_HOST_KEYS)]
    return list(map(str, usable)) if any(it.marker != REVOKED for it in usable) else []


def known_host_keys(file: str, name: str, address: str, port: int, own: Entry | None = None) -> list[str]:
    """`own` is what the operator's SSH config says of the host."""
    own = own or Entry(address)
    if found := vouching_keys(file, own, address, port):
        return found
    raise SettingError(
        f"hosts.{name}.hostKey",
        f"{file} has no Ed25519 or ECDSA key for {own.key_alias or address}, so the host cannot be verified.",
        "Set it to the host's /etc/ssh/ssh_host_ed25519_key.pub, or log in once with ssh and check the fingerprint.",
    )


async def available_keys(
    stack: AsyncExitStack, private_key_path: str | None
) -> tuple[Sequence[Any], SettingError | None]:
    """The keys, or why there are none. That matters only if no other key opens the machine."""
    try:
        return [_read_key(private_key_path)] if private_key_path else await stack.enter_async_context(
            agent_keys()
        ), None
    except SettingError as problem:
        return (), problem
    except NoAgentKeys as why:
        fix = "Add your key with `ssh-add`, or set this to its file."
        return (), SettingError("ssh.privateKeyPath", f"it is unset, and {why}.", fix)


def identity_keys(own: Entry, private_key_path: str | None) -> list[Any]:
    """Of the host's `IdentityFile`s, with their certificates. One that has a passphrase is left to the agent."""
    keys: list[Any] = []
    for file in () if private_key_path else own.identity_files:
        with suppress(OSError, ValueError):
            keys += asyncssh.load_keypairs([str(Path(file).expanduser())])
    return keys


def _read_key(file: str) -> asyncssh.SSHKey:
    try:
        return asyncssh.read_private_key(Path(file).expanduser())
    except OSError as problem:
        raise SettingError("ssh.privateKeyPath", f"{file}: {problem.strerror}.", "Correct the path.") from None
    except ValueError as problem:
        fix = "Name the private key's file. If it has a passphrase, add it to your agent and remove this setting."
        raise SettingError("ssh.privateKeyPath", f"{file}: {problem}.", fix) from None


def in_operators_terms(
    failure: SshError, private_key_path: str | None, known_hosts: str, offered: Sequence[Any] = ()
) -> SshError:
    """The same failure, told of a machine that the operator owns and logs in to."""
    host, cause, fix = failure.hop, failure.cause, failure.fix
    if host is None or not host.private_key:  # A jump host's failure is told that way already.
        return failure
    if failure.link == "host key":
        fix = f"If it was reinstalled, update hosts.{host.name}.hostKey or {known_hosts}. Otherwise do not trust it."
    elif failure.link == "login" and private_key_path:
        cause = f"{host} refuses {private_key_path} for {host.user}"
        fix = "Check ssh.user, and that this key is in that user's ~/.ssh/authorized_keys there."
    elif failure.link == "login":
        comments = ", ".join(filter(None, (key.get_comment(errors="replace") for key in offered)))
        cause = f"{host} refuses every key in your SSH agent{f' ({comments})' if comments else ''} for {host.user}"
        fix = "Add the right key with `ssh-add`, or set ssh.privateKeyPath. Check ssh.user, or the host's own, too."
    elif failure.silent:
        fix = "Check its address, and on its console that it has booted and that no firewall drops SSH."
    return SshError(failure.link, cause, fix, host, silent=failure.silent)
