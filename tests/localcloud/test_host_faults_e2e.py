"""Faults of a host's own system, as ordinary commands on it see them."""

import time

import pytest

from localcloud.errors import LocalcloudError
from localcloud.machines import Machine
from localcloud.model import MachineSpec
from localcloud.world import World
from tests.support.localcloud.world import eventually, in_world, listen, source_seen

# Each command succeeds only under its fault.
SIGNS = {
    "wrong-resolver": "! getent hosts ns.root.test",
    "search-domain": "grep -x 'search example.com' /etc/resolv.conf",
    "package-lock": "apt-get check 2>&1 | grep 'held by process .*unattended-upgr'",
    "wrong-host-key": "sshd -G | grep 'hostkey /run/'",
    "key-not-authorised": "sshd -G | grep 'authorizedkeysfile none'",
    "swap-on": "swapon --show | grep swap.img",
    "small-memory": "free -m | grep -E 'Mem: +400 '",
    "same-machine-id": "grep ^0123456789 /etc/machine-id",
    "missing-cgroup": "! { cat /sys/fs/cgroup/cgroup.controllers || grep 1$ /proc/cgroups; } | grep -w memory",
    "clock-off": "test $(date +%s) -gt $(($(perl -e 'print time') + 590))",
}


def shown(machine: Machine) -> set[str]:
    return {name for name, sign in SIGNS.items() if machine.run(["sh", "-c", sign]).returncode == 0}


@in_world
def test_faults_strike_running_and_booting_hosts_and_end_when_withdrawn(world: World) -> None:
    def boot(name: str, address: str) -> Machine:
        return world.machines.boot(MachineSpec(name, name, world.fabric.connect(name, address)))

    early, spared = boot("sick-early", "192.0.2.1"), boot("spared", "192.0.2.2")
    for name in (*SIGNS, "firewall-rejects"):
        world.faults.inject(name, {"host": "sick-*"} | ({"seconds": "0"} if name == "package-lock" else {}))
    world.faults.inject("never-boots", {"host": "dead"})
    late, dead = boot("sick-late", "192.0.2.3"), boot("dead", "192.0.2.4")
    servers = {machine: listen(machine.spec.port.netns, 6443) for machine in (early, late, dead)}

    def reached() -> list[Machine]:
        return [m for m, server in servers.items() if source_seen(spared.spec.port.netns, m.spec.port.address, server)]

    eventually(lambda: "Cloud-init" in world.machines.console(late.spec.port))
    assert (shown(early), shown(late), shown(spared), reached()) == (set(SIGNS), set(SIGNS), set(), [])
    assert "Kernel panic" in world.machines.console(dead.spec.port)
    assert abs(int(spared.run(["date", "+%s"]).stdout) - time.time()) < 300

    world.faults.clear()
    assert (shown(early), shown(late), reached()) == (set(), set(), [early, late])
    late.kill()
    assert "Cloud-init" in world.machines.console(late.spec.port)
    with pytest.raises(LocalcloudError, match="no value for search-domain"):
        world.faults.inject("search-domain", {"domain": "a b"})
