"""A host's addresses and login."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from slipway.cli.init.draft import Key
from slipway.cli.init.inventory.report import CARRIED
from slipway.cli.init.inventory.variables import Variables
from slipway.config.model import ExistingHost
from slipway.errors import SlipwayError

SSH = "slipway:ssh"
# Of two spellings, Ansible takes the first of these, wherever each is set.
USER = ("ansible_ssh_user", "ansible_user")
_PORT = ("ansible_ssh_port", "ansible_port")
_ADDRESS = ("ansible_ssh_host", "ansible_host")
_KEY_FILE = ("ansible_ssh_private_key_file", "ansible_private_key_file")
_FORMS = {
    "address": "an IPv4 address or a host name",
    "user": "a login name",
    "port": "a port from 1 to 65535",
    "nodeAddress": "an IPv4 address",
}


def of_host(variables: Variables) -> dict[str, Any]:
    address = _read(variables, "address", _ADDRESS)
    if address is None:
        address = _checked(variables.host, "address", f"The name of the host {variables.host}")
        if any(map(variables.values.get, _ADDRESS)):
            variables.report.leave("Addresses that are unknown, so that the host's name stands in", variables.host)
    node_address = _read(variables, "nodeAddress", ("ip", "openshift_ip", "access_ip"))
    if variables.filled(variables.values.get("access_ip")) == node_address:
        variables.settle("access_ip", CARRIED)
    # Slipway always does these two.
    if variables.values.get("ansible_connection") in ("ssh", "smart"):
        variables.settle("ansible_connection", CARRIED)
    if not variables.flag("ansible_become"):
        variables.settle("ansible_become", None)
    found = {
        "address": address,
        "user": _read(variables, "user", USER),
        "port": _read(variables, "port", _PORT),
        "nodeAddress": None if node_address == address else node_address,
    }
    return {setting: value for setting, value in found.items() if value is not None}


def _read(variables: Variables, setting: str, names: Sequence[str]) -> Any:
    name = variables.first_set(*names)
    for other in names:
        variables.settle(other, "Variables that another for the same setting overrides")
    text = variables.take(name)
    return text and _checked(text, setting, f"{name} of the host {variables.host}")


def _checked(text: str, setting: str, what: str) -> Any:
    try:
        host = ExistingHost.model_validate({"address": "host", "roles": [], setting: text})
    except ValidationError:
        fix = "Give the host an ansible_host that is one." if setting == "address" else "Correct it."
        fix = "In a [GROUP:vars] section, put the comment on a line of its own." if "#" in text else fix
        raise SlipwayError(f"{what} is not {_FORMS[setting]}.", fix) from None
    return host.model_dump(by_alias=True)[setting]


def share(hosts: Mapping[str, dict[str, Any]], variables: Sequence[Variables]) -> dict[Key, Any]:
    """Moves the commonest user and port from the hosts to `ssh`, unless a host leaves it to the SSH config."""
    shared: dict[Key, Any] = {(SSH, "user"): None}
    for setting in ("user", "port"):
        if all(setting in host for host in hosts.values()):
            ((commonest, _),) = Counter(host[setting] for host in hosts.values()).most_common(1)
            shared[SSH, setting] = commonest
            for host in (it for it in hosts.values() if it[setting] == commonest):
                del host[setting]
    return shared | _key_file(variables)


def _key_file(variables: Sequence[Variables]) -> dict[Key, Any]:
    paths = [it.take(it.first_set(*_KEY_FILE)) for it in variables]
    # A relative path starts wherever Ansible is run, which the inventory does not say.
    if len(set(paths)) == 1 and paths[0] and paths[0].startswith(("/", "~")) and paths[0].isprintable():
        return {(SSH, "privateKeyPath"): paths[0]}
    for host in (it for it, path in zip(variables, paths, strict=True) if path):
        host.settle(host.first_set(*_KEY_FILE), "Key files that are relative or differ by host (use your SSH agent)")
    return {}
