"""Offline checks of network installs."""

from collections.abc import Iterator

from slipway.config.addresses import is_ip_address
from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error


def _boot_host(config: Config) -> Iterator[Problem]:
    wanted = [name for name, host in config.hosts.items() if host.install]
    if wanted and not config.hosts_with("boot"):
        fix = "Give the role boot to a Debian 13 host on the same network segment."
        yield error("roles", f"hosts.{wanted[0]}.install", "no host would serve its installer.", fix)
    for name in wanted:
        for role in sorted({"boot", "bastion"}.intersection(config.hosts[name].roles)):
            message = f"the {role} host must run before any machine can be installed."
            yield error("roles", f"hosts.{name}.install", message, "Install this one yourself, and remove the setting.")


def _machines(config: Config) -> Iterator[Problem]:
    first_with: dict[str, str] = {}
    for name, host in config.hosts.items():
        if not host.install:
            continue
        path = f"hosts.{name}"
        if (other := first_with.setdefault(host.install.mac, name)) != name:
            yield error("duplicate", f"{path}.install.mac", f"{other} has the same MAC address.", "Give each its own.")
        if not is_ip_address(host.address):
            message = "the install gives the machine this address, so it cannot be a name."
            yield error("value", f"{path}.address", message, "Write the IPv4 address that it is to have.")
        if host.host_key:
            yield error("value", f"{path}.hostKey", "the install makes a new host key.", "Remove this, or `install`.")
        if host.node_address not in (None, host.address):
            message = "the install sets up one network card, with `address`."
            yield error("value", f"{path}.nodeAddress", message, "Remove this, or install the machine yourself.")


CHECKS: Checks = {_boot_host: {"hosts.<name>.roles"}, _machines: set()}
