"""The wiring: the daemon's own namespace is the internet, and each private network is a router namespace on it.

Each port there has a link of its own to its router, so even traffic within a subnet crosses the router's firewall.
"""

import itertools
import re
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from localcloud import kernel
from localcloud.errors import LocalcloudError, run_tool
from localcloud.model import Attachment, Port
from localcloud.net import addresses, firewall, namespaces, racks


@dataclass
class _Network:
    router: str
    link: str  # The internet's end of the uplink.
    transit_address: str
    cidr: IPv4Network
    interfaces: dict[Port, str] = field(default_factory=dict)
    blocks: dict[str, Port] = field(default_factory=dict)  # Ranges routed to a port, besides its own address.
    attachments: tuple[Attachment, ...] = ()
    ruleset: str = ""
    joined: bool = False  # To the company's network, which then has a route to it.


class Fabric:
    services_cidr = str(addresses.SERVICES)
    resolver_address = addresses.RESOLVER

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lock = threading.RLock()
        self._serial = itertools.count(1)
        self._networks: dict[str, _Network] = {}
        self._visitors: dict[str, str] = {}
        self._connected: dict[Port, str] = {}  # To the internet's end of its link.
        self._announced: dict[str, str] = {}  # Public address to the link that leads to it.
        # Released addresses go to the back, so that a stale reference does not work by luck.
        self._free_public = deque(map(str, addresses.PUBLIC.hosts()))
        self._free_transit = deque(map(str, addresses.TRANSIT.hosts()))
        directory.mkdir()
        self.internet = str(directory / "internet")
        Path(self.internet).touch()
        kernel.bind(namespaces.CURRENT, self.internet)
        namespaces.initialise(forwarding=True)
        namespaces.ip(self.internet, f"route add blackhole {addresses.PUBLIC}")
        self._racks = racks.Racks(self.internet)

    def add_server_address(self, address: str) -> None:
        """Gives the internet itself an address for one of the daemon's servers."""
        namespaces.ip(self.internet, f"address replace {address}/32 dev lo")

    def remove_server_address(self, address: str) -> None:
        namespaces.ip(self.internet, f"address delete {address}/32 dev lo")

    def visitor(self, address: str) -> str:
        """The namespace of a computer on the internet with this address, made on first use."""
        with self._lock:
            self._require_free(address)
            if address not in self._visitors:
                self._visitors[address], _ = self._branch(self.internet, addresses.INTERNET_GATEWAY, "eth0", address)
            return self._visitors[address]

    def connect(self, name: str, address: str, more: Sequence[str] = ()) -> Port:
        """A port in a rack, with no firewall between it and the operator. `more` are for further interfaces."""
        with self._lock:
            for each in (address, *more):
                self._require_free(each)
                if each == addresses.OPERATOR or each in self._visitors:
                    raise LocalcloudError(f"{each} is an address of `localcloud run`. Choose another.")
                if each == racks.gateway(each):
                    raise LocalcloudError(f"{each} is its rack's router. Choose another.")
            port = Port("internet", name, address, namespaces.create(self._directory / f"link{next(self._serial)}"))
            self._connected[port], *_ = [
                self._racks.wire(port.netns, f"eth{number}", each) for number, each in enumerate((address, *more))
            ]
            return port

    def tap(self, address: str) -> str:
        with self._lock:
            self._require_free(address)
            return self._racks.tap(address)

    def set_reachable(self, port: Port, reachable: bool) -> None:
        """Callers of an unreachable port get "No route to host", as they do when a machine on their LAN is off."""
        with self._lock:
            if link := self._connected.get(port):
                route = f"unreachable {port.address}/32"
                namespaces.ip(self.internet, f"link set {link} nomaster", f"route replace {route}")
                if reachable:
                    self._racks.patch(link, port.address)
                    namespaces.ip(self.internet, f"route delete {route}", f"neighbour flush to {port.address}")

    def disconnect(self, port: Port) -> None:
        with self._lock:
            self.set_reachable(port, True)  # So that no route to it stays.
            namespaces.ip(self.internet, f"link delete {self._connected.pop(port)}")
            namespaces.delete(port.netns)

    def create_network(self, name: str, cidr: str) -> None:
        block = IPv4Network(cidr)
        if clash := next((reserved for reserved in addresses.RESERVED if block.overlaps(reserved)), None):
            raise LocalcloudError(f"{cidr} overlaps {clash}, which is reserved in the emulated world.")
        with self._lock:
            if name in self._networks:
                raise LocalcloudError(f"the network {name} already exists.")
            transit = self._free_transit.popleft()
            router, link = self._branch(self.internet, addresses.INTERNET_GATEWAY, firewall.UPLINK, transit, True)
            namespaces.ip(router, f"route add blackhole {block} metric 1000")
            self._networks[name] = _Network(router, link, transit, block)
            self.apply(name, ())

    def delete_network(self, name: str) -> None:
        with self._lock:
            if name not in self._networks:
                return
            network = self._networks[name]
            for port in list(network.interfaces):
                self.unplug(port)
            namespaces.ip(self.internet, f"link delete {network.link}")
            namespaces.delete(network.router)
            self._free_transit.append(network.transit_address)
            del self._networks[name]

    def network_behind(self, source: str) -> str | None:
        """The private network whose traffic reaches the resolver and the metadata service from `source`."""
        networks = self._networks.copy()  # Not under the lock: a query must not wait for a rule change.
        return next((name for name, network in networks.items() if network.transit_address == source), None)

    def sender(self, address: str, port: int) -> Port | None:
        """Whose open connection reaches the internet, or the company, from this address and port."""
        link, networks = self._announced.get(address), self._networks.copy().values()
        behind = (it for it in networks if it.link == link or (it.joined and IPv4Address(address) in it.cidr))
        network = next(behind, None)
        if network is None:
            return next((it for it in self._connected.copy() if it.address == address), None)
        with namespaces.inside(network.router), suppress(FileNotFoundError):  # Some kernels do not list them.
            flows = Path("/proc/thread-self/net/nf_conntrack").read_text()
            found = re.search(rf"ESTABLISHED src=(\S+) .* dst={re.escape(address)} sport=\d+ dport={port} ", flows)
            return next((it for it in network.interfaces.copy() if found and it.address == found[1]), None)
        return None

    def plug(self, network: str, name: str, address: str) -> Port:
        address = str(IPv4Address(address))
        with self._lock:
            state = self._find(network)
            if any(port.address == address for port in state.interfaces):
                raise LocalcloudError(f"{address} is already in use in the network {network}.")
            netns, interface = self._branch(state.router, addresses.ROUTER_GATEWAY, "eth0", address)
            port = Port(network, name, address, netns)
            state.interfaces[port] = interface
            return port

    def unplug(self, port: Port) -> None:
        with self._lock:
            state = self._networks.get(port.network)
            if state is None or port not in state.interfaces:
                return
            self.apply(port.network, [attachment for attachment in state.attachments if attachment.port != port])
            namespaces.ip(state.router, f"link delete {state.interfaces.pop(port)}")
            namespaces.delete(port.netns)

    def apply(self, network: str, attachments: Sequence[Attachment]) -> None:
        """Replaces all of the network's rules and routes. Connections that are already open stay open."""
        with self._lock:
            state = self._find(network)
            plugged = tuple(attachment for attachment in attachments if attachment.port in state.interfaces)
            ruleset = firewall.ruleset(plugged, state.interfaces, state.transit_address)
            if ruleset != state.ruleset:
                with namespaces.inside(state.router):
                    run_tool("nft", "--file", "-", stdin=ruleset)
            state.ruleset, state.attachments = ruleset, plugged
            self._route_blocks(state)
            self._announce_public_addresses(state)
            self._join_company(state)

    def allocate_public_address(self) -> str:
        with self._lock:
            if not self._free_public:
                raise LocalcloudError(f"every public address in {addresses.PUBLIC} is in use. Release some.")
            return self._free_public.popleft()

    def release_public_address(self, address: str) -> None:
        with self._lock:
            if address not in self._free_public and IPv4Address(address) in addresses.PUBLIC:
                self._free_public.append(address)

    def _require_free(self, address: str) -> None:
        try:
            parsed = IPv4Address(address)
        except ValueError:
            raise LocalcloudError(f"{address!r} is not an IPv4 address. Use one such as 192.0.2.7.") from None
        if any(parsed in reserved for reserved in addresses.RESERVED):
            raise LocalcloudError(f"{address} is reserved in the emulated world. Use one such as 192.0.2.7.")
        if owner := next((port.name for port in self._connected if port.address == address), None):
            raise LocalcloudError(f"{address} belongs to the machine {owner}. Choose another.")

    def _find(self, name: str) -> _Network:
        if name not in self._networks:
            raise LocalcloudError(f"there is no network {name}.")
        return self._networks[name]

    def _branch(self, parent: str, gateway: str, device: str, address: str, router: bool = False) -> tuple[str, str]:
        """Makes a namespace whose default route is `parent`. Returns it and the parent's end of the link."""
        link = f"link{next(self._serial)}"
        child = namespaces.create(self._directory / link, forwarding=router)
        with namespaces.inside(parent):
            run_tool("ip", "link", "add", link, "type", "veth", "peer", "name", device, "netns", child)
        namespaces.ip(parent, *_bring_up(link, gateway), f"route add {address}/32 dev {link}")
        namespaces.ip(
            child,
            *_bring_up(device, address),
            f"route add default via {gateway} dev {device} onlink",
            f"route add unreachable {addresses.LINK_LOCAL}",
        )
        return child, link

    def _route_blocks(self, state: _Network) -> None:
        ranges = {str(IPv4Network(attachment.cidr)): attachment.port for attachment in state.attachments}
        blocks = {cidr: port for cidr, port in ranges.items() if cidr != f"{port.address}/32"}
        namespaces.ip(
            state.router,
            *(f"route delete {cidr}" for cidr in state.blocks.keys() - blocks.keys()),
            *(
                f"route replace {cidr} via {port.address} dev {state.interfaces[port]} onlink"
                for cidr, port in blocks.items() - state.blocks.items()
            ),
        )
        state.blocks = blocks

    def _join_company(self, state: _Network) -> None:
        """For good: a caller whose route back has gone then meets silence, as it does behind a real gateway."""
        if not state.joined and any(route.via == "company" for it in state.attachments for route in it.routes):
            namespaces.ip(self.internet, f"route replace {state.cidr} via {state.transit_address} dev {state.link}")
            state.joined = True

    def _announce_public_addresses(self, state: _Network) -> None:
        used = [attachment.public_address for attachment in state.attachments]
        used += [route.nat_address for attachment in state.attachments for route in attachment.routes]
        wanted = {address for address in used if address}
        current = {address for address, link in self._announced.items() if link == state.link}
        next_hop = f"via {state.transit_address} dev {state.link}"
        namespaces.ip(
            self.internet,
            *(f"route delete {address}/32" for address in current - wanted),
            *(f"route replace {address}/32 {next_hop}" for address in wanted - current),
        )
        for address in current - wanted:
            del self._announced[address]
        self._announced |= dict.fromkeys(wanted, state.link)


def _bring_up(device: str, address: str) -> list[str]:
    return [f"address add {address}/32 dev {device}", f"link set {device} up"]
