"""Hosts that really boot."""

import gzip
import subprocess
from pathlib import Path

import pytest

from localcloud import cgroups
from localcloud.errors import LocalcloudError, run_tool
from localcloud.home import Home
from localcloud.machines import Machine
from localcloud.model import MachineSpec, Response, Route
from localcloud.net import addresses
from localcloud.net.namespaces import inside
from localcloud.world import World
from tests.support.localcloud.world import ANYWHERE, attach, eventually, in_world

USER_DATA = b"""#cloud-config
runcmd:
  - echo "$GREETING, $(curl -sS https://site.test/)" >/var/tmp/greeting
  - apt-get remove --yes less; echo $? >/var/tmp/apt-status
"""


def output(machine: Machine, script: str) -> str:
    return machine.run(["sh", "-c", script]).stdout.decode().strip()


@in_world
def test_a_host_runs_its_user_data_serves_ssh_and_leaves_nothing(world: World) -> None:
    world.web.serve("site.test", lambda _: Response(200, b"world"), zone="internet")
    world.fabric.create_network("net", "10.0.0.0/16")
    port, public = world.fabric.plug("net", "host", "10.0.0.2"), world.fabric.allocate_public_address()
    world.fabric.apply("net", [attach(port, Route(ANYWHERE, "internet"), public=public)])
    operator, key = world.fabric.visitor(addresses.OPERATOR), world.directory / "key"
    run_tool("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key)
    mounts = Path("/proc/self/mounts").read_text()

    keys = (key.with_suffix(".pub").read_text(),)
    spec = MachineSpec("a host", "first", port, "base", gzip.compress(USER_DATA), keys, {}, {"GREETING": "100% hi"})
    machine = world.machines.boot(spec)
    eventually(lambda: (machine.root / "var/lib/cloud/instance").is_symlink())
    assert machine.run(["cloud-init", "status", "--wait"]).returncode == 0
    assert output(machine, "systemctl is-system-running --wait") == "running"
    assert output(machine, "cat /var/tmp/greeting /var/tmp/apt-status") == "100% hi, world\n0"

    ssh = ["ssh", "-F", "none", "-i", str(key), "-oIdentityAgent=none", "-oBatchMode=yes", f"debian@{public}"]
    ssh += ["-oStrictHostKeyChecking=accept-new", "-oUserKnownHostsFile=/dev/null"]
    with inside(operator):
        session = subprocess.run([*ssh, "hostname; printenv GREETING; sudo printenv GREETING"], capture_output=True)
    assert session.stdout == b"first\n100% hi\n100% hi\n", session.stderr

    # Asked, never tried: a failure of this test must not change the machine.
    settings = "/proc/sys/vm/swappiness /proc/sys/kernel/core_pattern /proc/sys/net/ipv4/ip_forward"
    assert output(
        machine, f"for path in {settings}; do findmnt -nro VFS-OPTIONS -T $path | tail -1 | cut -c-2; done"
    ) == ("ro\nro\nrw")
    assert output(machine, "stat --file-system --format=%T /proc/sys/vm/overcommit_memory") == "tmpfs"
    assert not {"sys_module", "sys_time", "sys_boot"} & set(output(machine, "setpriv --dump").split(","))

    assert world.machines.find("a host") is machine
    machine.stop()
    assert Path("/proc/self/mounts").read_text() == mounts
    assert {path.name for path in cgroups.directories(Home.from_environment().cgroup)} == {
        Home.from_environment().cgroup,
        "daemon",
    }
    with pytest.raises(LocalcloudError, match="no machine"):
        world.machines.find("a host")


@in_world
def test_boot_faults_strike_only_the_hosts_they_name(world: World) -> None:
    world.faults.inject("slow-boot", {"seconds": "3600", "host": "sl*"})
    world.faults.inject("boot-script-fails", {"host": "broken"})
    world.fabric.create_network("net", "10.0.0.0/16")
    slow, broken = (
        world.machines.boot(MachineSpec(name, name, world.fabric.plug("net", name, address), user_data=USER_DATA))
        for name, address in (("slow", "10.0.0.2"), ("broken", "10.0.0.3"))
    )
    eventually(lambda: output(broken, "cloud-init status") == "status: done")
    assert output(broken, "cat /var/tmp/apt-status") == "100"

    eventually(lambda: output(slow, "systemctl show --value --property SubState cloud-final") == "start-pre")
    assert output(slow, "systemctl is-active ssh; id -un debian") == "active\ndebian"
    assert not (slow.root / "var/tmp/greeting").exists()
