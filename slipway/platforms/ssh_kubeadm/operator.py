"""The operator's own SSH files and agent, which are used only to put the stack's key on a machine."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import asyncssh

from slipway.config.values import VERIFIABLE_HOST_KEYS
from slipway.errors import SettingError
from slipway.ssh import SshError
from slipway.ssh.known_hosts import REVOKED, entries


def known_host_keys(file: str, name: str, address: str, port: int) -> list[str]:
    """Keys, and after their markers any authorities and revocations."""
    found = entries(file, address, port)
    usable = [it for it in found if it.marker or it.key.startswith(VERIFIABLE_HOST_KEYS)]
    if any(it.marker != REVOKED for it in usable):
        return list(map(str, usable))
    raise SettingError(
        f"hosts.{name}.hostKey",
        f"{file} has no Ed25519 or ECDSA key for {address}, so the host cannot be verified.",
        "Set it to the host's /etc/ssh/ssh_host_ed25519_key.pub, or log in once with ssh and check the fingerprint.",
    )


async def available_keys(
    stack: AsyncExitStack, private_key_path: str | None
) -> tuple[Sequence[Any], SettingError | None]:
    """The keys, or why there are none. That matters only if the stack's own key does not open the machine."""
    try:
        return await stack.enter_async_context(_keys(private_key_path)), None
    except SettingError as problem:
        return (), problem


@asynccontextmanager
async def _keys(private_key_path: str | None) -> AsyncIterator[Sequence[Any]]:
    if private_key_path:
        yield [_read_key(private_key_path)]
        return
    fix = "Add your key with `ssh-add`, or set this to its file."
    if not os.environ.get("SSH_AUTH_SOCK"):
        raise SettingError("ssh.privateKeyPath", "it is unset, and no SSH agent is running.", fix)
    async with asyncssh.SSHAgentClient(os.environ["SSH_AUTH_SOCK"]) as agent:
        try:
            keys = await agent.get_keys()
        except (OSError, ValueError):
            raise SettingError("ssh.privateKeyPath", "it is unset, and the SSH agent does not answer.", fix) from None
        if not keys:
            raise SettingError("ssh.privateKeyPath", "it is unset, and the SSH agent holds no key.", fix)
        yield keys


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
    if host is None:
        return failure
    if failure.link == "host key":
        fix = f"If it was reinstalled, update hosts.{host.name}.hostKey or {known_hosts}. Otherwise do not trust it."
    elif failure.link == "login" and private_key_path:
        cause = f"{host} refuses {private_key_path} for {host.user}"
        fix = "Check ssh.user, and that this key is in that user's ~/.ssh/authorized_keys there."
    elif failure.link == "login":
        comments = ", ".join(filter(None, (key.get_comment(errors="replace") for key in offered)))
        cause = f"{host} refuses every key in your SSH agent{f' ({comments})' if comments else ''} for {host.user}"
        fix = "Add the right key with `ssh-add`, or set ssh.privateKeyPath. Check ssh.user too."
    elif failure.silent:
        fix = "Check its address, and on its console that it has booted and that no firewall drops SSH."
    return SshError(failure.link, cause, fix, host, silent=failure.silent)
