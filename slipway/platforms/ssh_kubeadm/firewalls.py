"""Whether the machines can reach each other's ports. Trying tells more than any reading of their rules could."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

import asyncssh

from slipway import ssh
from slipway.config.problems import Problem, error, warning
from slipway.platforms.ssh_kubeadm.ports import NODE_PORTS, Flow
from slipway.platforms.ssh_kubeadm.survey import Facts
from slipway.scripts import Script, lines

_LISTEN, _KNOCK = Script("listen", seconds=90, as_root=True), Script("knock", seconds=30)
_ANSWER_SECONDS = 20


@dataclass(frozen=True)
class Visited:
    connection: asyncssh.SSHClientConnection
    facts: Facts
    held: bool


async def blocked(flows: Iterable[Flow], hosts: Mapping[str, Visited]) -> list[Problem]:
    """Where a flow's source is not among `hosts`, the target calls itself, which still meets most of its own rules."""
    wanted = [it if it.source in hosts else Flow(it.target, it.target, it.port) for it in flows if it.target in hosts]
    async with AsyncExitStack() as stack:

        async def answering(name: str) -> Collection[str]:
            ports = {flow.port for flow in wanted if flow.target == name}
            return await stack.enter_async_context(_answering(hosts[name], ports))

        async def from_host(name: str) -> list[tuple[Flow, str]]:
            own = [flow for flow in wanted if flow.source == name and flow.port in open_ports[flow.target]]
            return await _knock(hosts[name], {f"{hosts[it.target].facts.address} {it.port}": it for it in own})

        open_ports = dict(zip(hosts, await asyncio.gather(*map(answering, hosts)), strict=True))
        outcomes = [outcome for found in await asyncio.gather(*map(from_host, hosts)) for outcome in found]
    sources: dict[tuple[str, str, str], set[str]] = {}
    for flow, outcome in outcomes:
        if outcome != "open":
            sources.setdefault((flow.target, flow.port, outcome), set()).add(flow.source)
    return [_problem(*way, callers) for way, callers in sorted(sources.items())]


def _problem(target: str, port: str, outcome: str, sources: Collection[str]) -> Problem:
    verb = "rejects" if outcome == "rejected" else "drops"
    message = f"a firewall on {target}, or on the way to it, {verb} {port} from {', '.join(sorted(sources))}."
    fix = "Open that port to the cluster's hosts: look at `nft list ruleset`, ufw or firewalld there."
    # kube-proxy forwards these before a host's rules for its own ports apply.
    return (warning if port in NODE_PORTS else error)("ports", f"hosts.{target}", message, fix)


@asynccontextmanager
async def _answering(host: Visited, ports: Collection[str]) -> AsyncIterator[Collection[str]]:
    """Those of the ports on which something answers for now. A host in use is not given a listener."""
    if host.held or host.facts.owner or host.facts.sudo_complaint or not ports:
        yield [port for port in ports if port.startswith("tcp/") and host.facts.listening(port)]
        return
    async with host.connection.create_process(_LISTEN.command) as listener:
        listener.stdin.write(_LISTEN.stdin(lines(" ".join([host.facts.address, *ports]))))
        yield (await asyncio.wait_for(listener.stdout.readline(), _ANSWER_SECONDS)).split()
        listener.stdin.write_eof()
        with suppress(TimeoutError):
            await asyncio.wait_for(listener.wait(), _ANSWER_SECONDS)


async def _knock(host: Visited, flows: Mapping[str, Flow]) -> list[tuple[Flow, str]]:
    said = (await ssh.run_on(host.connection, _KNOCK, lines(*flows))).stdout if flows else ""
    outcomes = (line.rpartition(" ") for line in said.splitlines())
    return [(flows[knocked], outcome) for knocked, _, outcome in outcomes if knocked in flows]
