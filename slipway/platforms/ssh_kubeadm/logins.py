"""Each machine's address, user, port and jump host: from the stack file, then from the operator's SSH config.

A machine keeps what it was adopted with, so that a colleague's config changes nothing. Only a jump host follows that.
"""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from getpass import getuser
from pathlib import Path
from urllib.parse import urlsplit

from slipway import ssh
from slipway.config.model import SSH_CONFIG, Config
from slipway.config.problems import Problem, warning
from slipway.errors import SettingError
from slipway.hosts import SshHost
from slipway.kubeadm.live import HostRecord, Login
from slipway.platforms.ssh_kubeadm.operator import vouching_keys
from slipway.runtime.parallel import side_by_side
from slipway.runtime.state import State
from slipway.ssh import client_config
from slipway.ssh.client_config import Entry

_PATH = "ssh.configFile"
_BRACKETED = re.compile(r"\[([0-9.]+)\]")  # ssh prints an IPv4 address as it would an IPv6 one.
_IGNORE = f"Or set {_PATH} to {client_config.NONE}."


def plain(config: Config, address: str) -> Login:
    return Login(address=address, user=config.ssh.user, port=config.ssh.port)


def resolve(config: Config, state: State) -> tuple[dict[str, Login], list[Problem]]:
    """Raises a SettingError for a way that Pulumi could not take."""
    file, bastion = config.ssh.config_file, next(iter(config.hosts_with("bastion")), None)
    if file != SSH_CONFIG and file.lower() != client_config.NONE and not Path(file).expanduser().is_file():
        raise SettingError(_PATH, f"there is no file {file}.", "Correct the path.")
    earlier = {it.name: it.login or plain(config, it.address) for it in HostRecord.all(state)}
    asked = [name for name, it in config.hosts.items() if (earlier[name].jump if name in earlier else not it.install)]
    entries = dict(
        zip(asked, side_by_side(lambda it: client_config.entry(file, config.hosts[it].address), asked), strict=True)
    )
    if bastion in entries and (way := entries[bastion].proxy_jump):
        cause = f"{file} reaches the bastion {bastion} through {way}, and Pulumi can pass only one host on its way."
        raise SettingError(_PATH, cause, f"Take the role bastion off, and give every host that ProxyJump. {_IGNORE}")
    jumps, found = _Jumps(config, [it.jump for it in earlier.values() if it.jump]), {}
    own = {name: jumps.of(it.proxy_jump) for name, it in entries.items() if it.proxy_jump and not bastion}
    for name, host in config.hosts.items():
        entry = entries.get(name, Entry(host.address))
        base = earlier.get(name) or Login(address=entry.address, user=entry.user or config.ssh.user, port=entry.port)
        jump = own.get(name) or (None if bastion else jumps.as_now(base.jump))
        given = config.ssh.model_dump(include={"user", "port"}, exclude_unset=True)
        given |= host.model_dump(include={"user", "port"}, exclude_none=True)
        found[name] = Login(**{"address": base.address, "user": base.user, "port": base.port} | given, jump=jump)
    for boot in config.hosts_with("boot"):  # A machine that it installs is on its network, and in nobody's config.
        for name in (name for name, it in config.hosts.items() if it.install and name not in earlier):
            found[name] = found[name].model_copy(update={"jump": found[boot].jump})
    return found, _ignored_commands(file, {} if bastion else entries)


def _ignored_commands(file: str, entries: Mapping[str, Entry]) -> list[Problem]:
    names = [name for name, it in entries.items() if it.has_proxy_command]
    message = f"{file} has a ProxyCommand for {', '.join(names)}, which Pulumi cannot run, so Slipway connects without."
    return [warning("ssh", _PATH, message, "If that does not reach them, write it as a ProxyJump.")] if names else []


class _Jumps:
    def __init__(self, config: Config, earlier: list[SshHost]) -> None:
        self._settings, self._earlier = config.ssh, earlier
        self._found: dict[str, SshHost] = {}

    def of(self, proxy_jump: str) -> SshHost:
        if proxy_jump not in self._found:
            with ThreadPoolExecutor(1) as apart:  # Pulumi's event loop runs in this thread.
                self._found[proxy_jump] = apart.submit(asyncio.run, self._enter(proxy_jump)).result()
        return self._found[proxy_jump]

    def as_now(self, stored: SshHost | None) -> SshHost | None:
        """With this operator's login there, if their config passes that host for another machine."""
        same = (it for it in self._found.values() if stored and (it.address, it.port) == (stored.address, stored.port))
        return next(same, stored)

    async def _enter(self, proxy_jump: str) -> SshHost:
        """Pulumi takes one host key and no authority, so it gets the key that this login has verified."""
        file, place = self._settings.config_file, urlsplit("//" + _BRACKETED.sub(r"\1", proxy_jump.rpartition(",")[2]))
        alias = (
            place.netloc.rpartition("@")[2].removesuffix(f":{place.port}").strip("[]")
        )  # In its own case, as ssh matches it.
        entry = client_config.entry(file, alias)
        if "," in proxy_jump or entry.proxy_jump or entry.has_proxy_command:
            cause = f"the way through {proxy_jump} in {file} has several hops, and Pulumi can pass only one."
            raise SettingError(_PATH, cause, f"Run Pulumi where one jump host reaches the machines. {_IGNORE}")
        port, user = place.port or entry.port, place.username or entry.user or getuser()
        trusted = vouching_keys(self._settings.known_hosts, entry, entry.address, port)
        trusted = trusted or [it.host_key for it in self._earlier if (it.address, it.port) == (entry.address, port)]
        if not trusted:
            cause = f"{self._settings.known_hosts} has no Ed25519 or ECDSA key for the jump host {entry.address}."
            raise SettingError("ssh.knownHosts", cause, "Log in to it once with ssh, and check the fingerprint.")
        # No host's name has a dot.
        jump = SshHost(
            name="jump.host", address=entry.address, port=port, user=user, private_key="", host_key=trusted[0]
        )
        try:
            async with ssh.connect(jump.model_copy(update={"key_alias": entry.key_alias}), trusted[1:]) as connection:
                return jump.model_copy(update={"host_key": ssh.host_key_of(connection)})
        except ssh.SshError as failure:
            fix = f"If it was reinstalled, update {self._settings.known_hosts}." * (failure.link == "host key")
            raise SettingError(_PATH, f"{failure.cause}.", fix or failure.fix) from None
