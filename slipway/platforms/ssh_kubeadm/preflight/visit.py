"""One look at the machines of a stack."""

import asyncio
from collections.abc import Collection, Iterator, Mapping
from contextlib import AsyncExitStack
from ipaddress import ip_address

import asyncssh

from slipway import ssh
from slipway.config.problems import Problem, error, warning
from slipway.config.ranges import cluster_ranges
from slipway.errors import SettingError, SlipwayError
from slipway.hosts import SshHost
from slipway.platforms.ssh_kubeadm import live, ports
from slipway.platforms.ssh_kubeadm.firewalls import Visited, blocked
from slipway.platforms.ssh_kubeadm.plan import SshKubeadmPlan
from slipway.platforms.ssh_kubeadm.preflight import addresses
from slipway.platforms.ssh_kubeadm.preflight.connections import Connections
from slipway.platforms.ssh_kubeadm.survey import Facts, Needs, survey
from slipway.platforms.ssh_kubeadm.verdicts import over_ipv6, verdicts
from slipway.preflight.checks import Request, refusals

_MARKS = {
    "machine_id": ("machine ID", "Run `rm /etc/machine-id && systemd-machine-id-setup` there, and reboot it."),
    "product_uuid": ("product UUID", "Give the machine a UUID of its own in its hypervisor or firmware."),
    "mac": ("MAC address", "Give its network interface an address of its own."),
}
_NO_MARK = ("", "00:00:00:00:00:00")


async def visit(
    request: Request, plan: SshKubeadmPlan, *, judged: Collection[str], held: Mapping[str, SshHost | None]
) -> list[Problem]:
    """Hosts that are not `judged` serve only as a bastion, as callers of ports, and to tell clones by."""
    config = request.config
    needs = {name: Needs.of(config, name) for name in config.hosts}
    hosts: dict[str, Visited] = {}
    # A machine that the stack installs is checked just before it is claimed.
    ours = {*plan.installs.pending, *plan.installs.host_keys} - held.keys()
    running = {name: it for name, it in plan.logins.items() if name not in ours}
    judged = [name for name in judged if name in running]
    async with AsyncExitStack() as stack:
        logins = Connections(config, running, held=held, stack=stack)
        await logins.open()

        async def look(name: str, connection: asyncssh.SSHClientConnection) -> None:
            try:
                facts = await survey(connection, needs[name], try_resolver=name in judged, config=config)
                hosts[name] = Visited(connection, facts, name in held and facts.owner.startswith(f"{config.name} "))
            except ssh.SshError as failure:
                logins.failures[name] = [failure]

        await asyncio.gather(*(look(*item) for item in logins.connections.items()))
        problems = list(_not_entered(request, logins, judged, held))
        leaving = live.leaving(config, request.state)
        for name in sorted(hosts.keys() & judged):
            facts = hosts[name].facts
            if name not in held and facts.owner.startswith(f"{config.name} ") and facts.machine_id in leaving:
                problems += refusals(live.renaming(name, leaving[facts.machine_id]))
                continue
            problems += verdicts(needs[name], hosts[name].facts, held=hosts[name].held)
            problems += _address(request, name, hosts[name].facts.address)
        problems += duplicates(needs, {name: host.facts for name, host in sorted(hosts.items())}, judged)
        problems += await addresses.of_virtual_ip(config, hosts, is_ours=live.has_virtual_ip(config, request.state))
        problems += await addresses.of_installs(config, hosts, {it: plan.logins[it] for it in plan.installs.to_write})
        if not request.skips("ports"):
            flows = [flow for flow in ports.flows(config) if flow.source in judged or flow.target in judged]
            problems += await blocked(flows, hosts)
    return problems


def _not_entered(
    request: Request, logins: Connections, judged: Collection[str], held: Collection[str]
) -> Iterator[Problem]:
    for name in sorted(logins.failures.keys() & judged):
        for failure in logins.failures[name]:
            yield _refusal(name, failure, may_be_late=request.purpose != "check" and name not in held)
    if unseen := sorted(set(judged) - logins.connections.keys() - logins.failures.keys()):
        ((bastion, (first, *_)),) = [(name, logins.failures[name]) for name in request.config.hosts_with("bastion")]
        message = f"{', '.join(unseen)} could not be checked, for want of a login on the bastion, {bastion}."
        yield warning("ssh", "hosts", message, "Fix that first." if bastion in judged else f"Fix that: {first.cause}")


def _refusal(name: str, failure: SlipwayError, *, may_be_late: bool) -> Problem:
    if isinstance(failure, SettingError):
        return error("ssh", failure.path, failure.message, failure.fix)
    if may_be_late and isinstance(failure, ssh.SshError) and failure.link == "port":
        later = "If it is only late, `pulumi up` waits for it, up to timeouts.ssh, and checks it then."
        return warning("ssh", f"hosts.{name}", f"{failure.cause}.", f"{failure.fix} {later}")
    return error("ssh", f"hosts.{name}", f"{failure.cause}.", failure.fix)


def _address(request: Request, name: str, address: str) -> Iterator[Problem]:
    """The offline checks cannot know where a name leads."""
    path = f"hosts.{name}.address"
    if ":" in address:
        yield over_ipv6(name, address)
    elif address not in (request.config.hosts[name].address, request.config.hosts[name].node_address):
        for setting, cidr in cluster_ranges(request.config).items():
            if address and ip_address(address) in cidr:
                message = f"{name} has the address {address}, which lies in {setting}, {cidr}."
                yield error("network", path, message, f"Move {setting} away from your hosts.")


def duplicates(needs: Mapping[str, Needs], facts: Mapping[str, Facts], judged: Collection[str]) -> Iterator[Problem]:
    """Two entries for one machine, and clones. Each problem names a host in `judged`."""
    earlier: list[str] = []
    for name in sorted(facts, key=lambda name: name in judged):
        own, path = facts[name], needs[name].path
        if name not in judged:
            pass
        elif twin := next((other for other in earlier if _one_machine(own, facts[other])), None):
            message = f"{name} and {twin} are one machine, under two addresses or names."
            yield error("identity", path, message, "List it once, with all its roles.")
        elif needs[name].runs_kubelet:
            for mark, (label, fix) in _MARKS.items():
                value = getattr(own, mark)
                clones = [it for it in earlier if needs[it].runs_kubelet and getattr(facts[it], mark) == value]
                if clones and value not in _NO_MARK:
                    yield error("identity", path, f"{name} has the same {label} as {clones[0]}: {value}.", fix)
        earlier.append(name)


def _one_machine(one: Facts, other: Facts) -> bool:
    return (one.machine_id, one.interfaces) == (other.machine_id, other.interfaces)
