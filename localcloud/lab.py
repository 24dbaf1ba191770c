"""Plain hosts that belong to no cloud: machines in a rack beside the operator, with no firewall between them."""

import json
import os
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from localcloud.errors import LocalcloudError, run_tool
from localcloud.machines import Machine, rootfs
from localcloud.model import MachineSpec, Record, Zone
from localcloud.net import namespaces, racks
from localcloud.world import World

DOMAIN = "lab.test"
AGENT_SECONDS = 30
_HOST_KEYS = {"ed25519": 256, "ecdsa": 256, "rsa": 2048}


@dataclass(frozen=True)
class _Host:
    machine: Machine
    arrival: threading.Timer
    addresses: Sequence[str]


class Lab:
    def __init__(self, world: World, operator_home: Path) -> None:
        self._world = world
        self._lock = threading.Lock()
        self._hosts: dict[str, _Host] = {}
        self._key, self._known_hosts = operator_home / ".ssh/id_ed25519", operator_home / ".ssh/known_hosts"
        self._key.parent.mkdir(mode=0o700, exist_ok=True)
        self._known_hosts.touch()
        run_tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "operator", "-f", self._key)
        # Below the daemon's /proc/<pid>, because a socket's path is limited to 107 bytes and the world's is not.
        self.agent_socket = f"fd/{os.open(world.directory, os.O_PATH)}/agent.sock"
        self._start_agent()
        threading.Thread(target=self._reboot_hosts, daemon=True).start()

    def add(self, name: str, address: str, user: str, delay: float, more: Sequence[str] = ()) -> None:
        """Returns once the host has started. For `delay` seconds more, nothing answers at its address."""
        if not re.fullmatch(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?", name):
            raise LocalcloudError(f"{name!r} is not a host name. Use lower-case letters, digits and inner hyphens.")
        if not re.fullmatch(r"[a-z_][a-z0-9_-]{0,31}", user):
            raise LocalcloudError(f"{user!r} is not a user name. Use one such as ops.")
        if not 0 <= delay <= threading.TIMEOUT_MAX:
            raise LocalcloudError(f"{delay} is not a delay. Give a number of seconds, from 0 up.")
        fabric = self._world.fabric
        with self._lock:
            if name in self._hosts:
                raise LocalcloudError(f"{name} already exists. Run `localcloud machine remove {name}` first.")
            port = fabric.connect(name, address, more)
            try:
                fabric.set_reachable(port, not delay)
                files = {
                    "/etc/cloud/cloud-init.disabled": b"",
                    "/etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {name}\n::1 localhost\n".encode(),
                }
                machine = self._world.machines.boot(
                    MachineSpec(name, name, port, files=files), partial(self._install, user)
                )
            except BaseException:
                fabric.disconnect(port)
                raise
            names = f"{name}.{DOMAIN},{address}"
            with self._known_hosts.open("a") as known:
                for key in sorted(machine.root.glob("etc/ssh/ssh_host_*.pub")):
                    known.write(f"{names} {key.read_text().strip()}\n")
            arrival = threading.Timer(delay, fabric.set_reachable, (port, True))
            self._hosts[name] = _Host(machine, arrival, (address, *more))
            if delay:
                arrival.start()
            self._publish_names()

    def remove(self, name: str) -> None:
        with self._lock:
            if name not in self._hosts:
                raise LocalcloudError(
                    f"there is no plain host {name!r}. There are: {', '.join(self._hosts) or 'none'}."
                )
            host = self._hosts.pop(name)
            host.arrival.cancel()
            host.machine.stop()
            self._world.fabric.disconnect(host.machine.spec.port)
            run_tool("ssh-keygen", "-R", f"{name}.{DOMAIN}", "-f", self._known_hosts)
            self._publish_names()

    def _reboot_hosts(self) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                for host in self._hosts.values():
                    if host.machine.wants_reboot():
                        _forget_network(host.machine.spec.port.netns, host.addresses)
                        self._world.machines.restart(host.machine)

    def _install(self, user: str, root: Path) -> None:
        """What an installer and the machine's owner would have done."""
        if user != "root":
            run_tool("chroot", root, "/usr/sbin/useradd", "--create-home", "--shell=/bin/bash", user)
        keys = f"{'/root' if user == 'root' else f'/home/{user}'}/.ssh"
        files = {
            f"{keys}/authorized_keys": self._key.with_suffix(".pub").read_text(),
            f"/etc/sudoers.d/{user}": f"{user} ALL=(ALL) NOPASSWD:ALL\n",
        }
        rootfs.write_files(root, files)
        run_tool("chroot", root, "/usr/bin/chown", "--recursive", f"{user}:", keys)
        # The links that update-ca-certificates makes, which would take seconds. Otherwise its next run would add them.
        authority, links = "/usr/local/share/ca-certificates/localcloud.crt", root / "etc/ssl/certs"
        subject = run_tool("chroot", root, "/usr/bin/openssl", "x509", "-hash", "-noout", "-in", authority).strip()
        (links / "localcloud.pem").symlink_to(authority)
        (links / f"{subject}.0").symlink_to("localcloud.pem")
        for kind, bits in _HOST_KEYS.items():
            key = root / f"etc/ssh/ssh_host_{kind}_key"
            run_tool("ssh-keygen", "-q", "-t", kind, "-b", str(bits), "-N", "", "-C", "", "-f", key)

    def _publish_names(self) -> None:
        hosts = self._hosts.items()
        records = (Record(f"{name}.{DOMAIN}", "A", 60, host.machine.spec.port.address) for name, host in hosts)
        self._world.dns.set_public_zones("lab", [Zone(DOMAIN, tuple(records))])

    def _start_agent(self) -> None:
        argv = ["env", f"--chdir={self._world.directory}", "ssh-agent", "-D", "-a", "agent.sock"]
        agent = self._world.processes.spawn("ssh-agent", argv)
        deadline = time.monotonic() + AGENT_SECONDS
        while not (self._world.directory / "agent.sock").exists():
            if not agent.running() or time.monotonic() > deadline:
                raise LocalcloudError(f"ssh-agent did not start: {agent.log.read_text().strip()}")
            time.sleep(0.01)
        run_tool("env", "SSH_AUTH_SOCK=agent.sock", "ssh-add", self._key, cwd=self._world.directory)


def _forget_network(netns: str, addresses: Sequence[str]) -> None:
    """A host's namespace outlives its reboot, and a real kernel's links, rules and forwarding would not."""
    with namespaces.inside(netns):
        run_tool("nft", "flush", "ruleset")
        for link in json.loads(run_tool("ip", "-json", "link")):
            if not re.fullmatch(r"lo|eth\d+", link["ifname"]):
                with suppress(LocalcloudError):  # A pod's link may have gone with its other end.
                    run_tool("ip", "link", "delete", link["ifname"])
        namespaces.initialise(forwarding=False)
    for number, address in enumerate(addresses):
        racks.configure(netns, f"eth{number}", address)
