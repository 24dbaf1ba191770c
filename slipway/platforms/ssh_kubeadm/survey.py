"""What a stack asks of an existing machine, and what that machine says of itself."""

import time
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

from asyncssh import SSHClientConnection
from pydantic import BaseModel, ValidationError

from slipway import ssh
from slipway.config.check_names import HOSTS
from slipway.config.model import Config
from slipway.egress import hosts
from slipway.egress.settings import Egress
from slipway.payload import Payload
from slipway.platforms.ssh_kubeadm import ports, sites
from slipway.scripts import Script, lines

_SECONDS = 60
_FIRST_MINOR_WITHOUT_CGROUP_V1 = 35


class Needs(Payload):
    name: str
    roles: list[str]
    ports: list[str]
    cgroup_v2: bool
    skip: list[str] = []  # noqa: RUF012 (pydantic copies it)
    cni: str = "none"
    closed: bool = False  # Then only a survey that is given the proxy and mirrors can try its sites.
    node_address: str | None = None

    @staticmethod
    def of(config: Config, name: str) -> "Needs":
        """It leaves out whatever may change on a live stack and has no bearing, since it is a gate's input."""
        roles = set(config.hosts[name].roles) - {"ingress"}
        if name == next(iter(config.hosts_with("admin") or config.hosts_with("control-plane"))):
            roles.add("admin")
        return Needs(
            name=name,
            roles=sorted(roles),
            ports=ports.served(config, name),
            cgroup_v2=config.kubernetes.minor >= _FIRST_MINOR_WITHOUT_CGROUP_V1,
            skip=[check for check in (*HOSTS, "wildcard") if check in config.preflight.skip],
            cni=config.kubernetes.cni,
            closed=bool(Egress.of(config)),
            node_address=config.hosts[name].node_address,
        )

    @property
    def path(self) -> str:
        return f"hosts.{self.name}"

    @property
    def is_node(self) -> bool:
        return "control-plane" in self.roles or "worker" in self.roles

    @property
    def runs_kubelet(self) -> bool:
        return self.is_node or "etcd" in self.roles

    @property
    def downloads(self) -> list[str]:
        sites = ["dl.k8s.io", "pkgs.k8s.io", "registry.k8s.io"] if self.runs_kubelet else []
        sites += ["dl.k8s.io", "get.helm.sh"] if "admin" in self.roles else []
        return [f"https://{site}" for site in dict.fromkeys(sites)]


class Facts(BaseModel):
    """The keys of scripts/survey.sh. A list's items hold several words."""

    address: str  # Its `nodeAddress`, or else the one at which it was reached.
    skew: float  # How many seconds its clock is ahead, at the least.
    sudo_complaint: str = ""
    system: str = "an unknown system"
    architecture: str = "an unknown processor"
    systemd: bool = False
    cpus: int
    memory_mb: int
    free_mb: int
    machine_id: str = ""
    product_uuid: str = ""
    interfaces: list[str] = []
    subnets: list[str] = []  # Each of its addresses, with the prefix.
    owner: str = ""
    cluster_trace: str = ""
    cni_configs: list[str] = []
    swaps: list[str] = []
    cgroup_v2: bool = False
    controllers: list[str] = []
    listeners: list[str] = []
    resolvers: list[str] = []
    package_sites: list[str] = []
    download_sites: list[str] = []
    wildcards: list[str] = []

    @property
    def mac(self) -> str:
        return next((it.partition(" ")[2] for it in self.interfaces if it.startswith(f"{self.address} ")), "")

    def has(self, address: str) -> bool:
        return any(it.partition("/")[0] == address for it in self.subnets)

    def is_beside(self, address: str) -> bool:
        return any(IPv4Address(address) in IPv4Interface(it).network for it in self.subnets)

    def listening(self, port: str, *, anywhere: bool = False) -> str | None:
        """The program that listens there. Unless `anywhere`, only one that other machines can reach counts."""
        for protocol, socket, *program in map(str.split, self.listeners):
            address, _, number = socket.rpartition(":")
            reachable = address.partition("%")[0] in ("*", "0.0.0.0", "[::]", self.address)
            if f"{protocol}/{number}" == port and (anywhere or reachable):
                return " ".join(program) or "a program"
        return None


async def survey(
    connection: SSHClientConnection, needs: Needs, *, try_resolver: bool = True, config: Config | None = None
) -> Facts:
    """Without sudo it finds what it can."""
    urls, settings = needs.downloads, ""
    if needs.closed and config:
        urls = sites.trials(config, is_node=needs.runs_kubelet, is_admin="admin" in needs.roles)
        settings = hosts.script_input(Egress.of(config), downloads=False)
    elif needs.closed:
        urls = ["none"]
    is_wanted = not {"resolver", "wildcard", *["egress"] * needs.closed} <= set(needs.skip)
    data = lines(try_resolver and is_wanted, " ".join(urls)) + settings
    address = needs.node_address or (await ssh.run_on(connection, Script("own-address"))).stdout.strip()
    found: dict[str, Any] = {"address": address}
    for as_root in (True, False):
        started = time.time()
        result = await ssh.run_on(connection, Script("survey", _SECONDS, as_root), data)
        if result.stdout:
            break
        found["sudo_complaint"] = result.complaint.splitlines()[-1]
    for key, _, value in (line.partition("=") for line in result.stdout.splitlines()):
        if key in Facts.model_fields and Facts.model_fields[key].default == []:
            found.setdefault(key, []).append(value)
        elif value:
            found[key] = value
    try:
        own_time = int(found["time"])
        return Facts(skew=own_time - min(max(own_time, started - 1), time.time()), **found)
    except (KeyError, ValueError, ValidationError):
        fix = "It must run Debian 13 or Ubuntu 24.04, and let this user run commands."
        raise ssh.SshError("session", f"{needs.name} cannot describe itself: {result.complaint}", fix) from None
