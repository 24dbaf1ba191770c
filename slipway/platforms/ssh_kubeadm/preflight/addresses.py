"""Whether the addresses that the stack hands out are free, and in the right subnet."""

from collections.abc import Iterator, Mapping

from slipway import ssh
from slipway.config.model import Config
from slipway.config.problems import Problem, error
from slipway.kubeadm.live import Login
from slipway.platforms.ssh_kubeadm import load_balancer
from slipway.platforms.ssh_kubeadm.firewalls import Visited
from slipway.platforms.ssh_kubeadm.netboot.order import outside_subnet
from slipway.preflight.checks import refusals
from slipway.scripts import Script, lines

_CHECK = "network"


async def _in_use(host: Visited, ports: Mapping[str, int]) -> dict[str, list[str]]:
    """By address: its MAC, and whether that port is open."""
    data = lines(*(f"{address} {port}" for address, port in ports.items()))
    said = (await ssh.run_on(host.connection, Script("neighbours", as_root=True), data)).stdout
    return {address: rest for address, *rest in map(str.split, said.splitlines())}


async def of_virtual_ip(config: Config, hosts: Mapping[str, Visited], *, is_ours: bool) -> list[Problem]:
    """If it `is_ours` already, its holder may be a host that the config has dropped."""
    address, path = config.load_balancer.virtual_ip, "loadBalancer.virtualIp"
    members = {name: hosts[name] for name in load_balancer.hosts(config) if name in hosts}
    if not (address and members):
        return []
    if apart := [name for name, it in members.items() if not it.facts.is_beside(address)]:
        message = f"{address} is in no subnet of {apart[0]}, which has {', '.join(members[apart[0]].facts.subnets)}."
        return [error(_CHECK, path, message, "Choose a free address in a subnet that all its hosts are on.")]
    if is_ours or any(it.held and it.facts.has(address) for it in hosts.values()):
        return []
    if taken := await _in_use(next(iter(members.values())), {address: 22}):
        return [
            error(_CHECK, path, f"the machine {taken[address][0]} has {address} already.", "Choose a free address.")
        ]
    return []


async def of_installs(config: Config, hosts: Mapping[str, Visited], wanted: Mapping[str, Login]) -> list[Problem]:
    """`wanted` are the machines whose disks would be written."""
    boot = next((name for name in config.hosts_with("boot") if name in hosts), None)
    if not (boot and wanted):
        return []
    if apart := [name for name, it in wanted.items() if not hosts[boot].facts.is_beside(it.address)]:
        return [it for name in apart for it in refusals(outside_subnet(name, wanted[name].address, boot), _CHECK)]
    taken = await _in_use(hosts[boot], {it.address: it.port for it in wanted.values()})
    return [
        it
        for name, login in wanted.items()
        if login.address in taken
        for it in _taken(config, name, *taken[login.address])
    ]


def _taken(config: Config, name: str, mac: str, port: str) -> Iterator[Problem]:
    host = config.hosts[name]
    assert host.install is not None
    if mac != host.install.mac:
        message = f"the machine {mac} has {host.address} already, and {name} is {host.install.mac}."
        yield error(_CHECK, f"hosts.{name}.address", message, "Choose a free address, or correct install.mac.")
    elif port == "open" and not host.install.erase:
        fix = "To use it as it is, remove `install`. To destroy what its disk holds, set install.erase to true."
        yield error(_CHECK, f"hosts.{name}.install", f"{name} runs a system already, at {host.address}.", fix)
