"""Virtual machines with empty disks become nodes. Without KVM, each install takes about twenty minutes."""

import hashlib
import struct
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.e2e import nodes, on, with_timeouts
from tools.rehearsal import proofs, rack
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

MAC = "52:54:00:00:00:21"


@contextmanager
def with_vm(monkeypatch, *flags):
    monkeypatch.setenv("LOCALCLOUD_VMS", "1")
    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:hosts"] = {
                "cp1": {"address": "192.0.2.11", "roles": ["control-plane", "worker", "ingress", "boot", "dns"]},
                "node1": {"address": "192.0.2.21", "roles": ["worker"], "install": {"mac": MAC, "disk": "/dev/vda"}},
            }
        stage.add_machines()
        stage.before = {"cp1": proofs.machine_contents(stage, "cp1")}
        rack.start_dhcp(stage)
        yield stage, rack.add_vm(stage, "node1", MAC, *flags)


def up(stage, *, power_on, **install):
    """As its operator would, it turns the machine on once the run waits for it."""
    with stage.editing_config() as config:
        config["slipway:hosts"]["node1"]["install"] = {"mac": MAC, "disk": "/dev/vda"} | install
    command = stage.command("run", "--", "pulumi", "up", "--yes", "--non-interactive", "--stack", stage.stack)
    said = ""
    with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        for line in run.stdout:
            said += line
            print(line, end="", flush=True)
            if power_on and "has seen no DHCP request" in line:
                stage.localcloud("vm", "on", "node1")
                power_on = False
    assert "Traceback" not in said
    return run.returncode, said


def stops(stage, **arguments):
    status, said = up(stage, **arguments)
    assert status
    return said.rpartition("Gate metal-host-node1-debian ")[2]


def on_node(stage, command):
    return stage.slipway("ssh", "node1", "--", command).stdout.strip()


def slipway(stage, *arguments):
    return stage.run(BIN / "slipway", *arguments, "-s", stage.stack, "--yes", echo=True).stdout


def assert_ready(stage):
    node = nodes(stage)["node1"]
    assert {it["type"]: it["status"] for it in node["status"]["conditions"]}["Ready"] == "True"
    assert node["status"]["nodeInfo"]["osImage"].startswith("Debian GNU/Linux 13")
    assert not node["spec"].get("unschedulable")
    return node["status"]["nodeInfo"]


def digest(disk):
    with disk.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def add_swap_partition(disk):
    """Data on a disk that the config does not name."""
    start, sectors = 2048, 204800
    with disk.open("r+b") as file:
        for place, content in (
            (446, struct.pack("<4xB3xII", 0x82, start, sectors)),
            (510, b"\x55\xaa"),
            (start * 512 + 1024, struct.pack("<II", 1, sectors // 8 - 1)),
            (start * 512 + 4086, b"SWAPSPACE2"),
        ):
            file.seek(place)
            file.write(content)


def assert_survives_a_reboot(stage):
    """The machine tries the network first, so this is its second boot from there too."""
    before = assert_ready(stage)
    on_node(stage, "echo kept >canary")
    on(stage, "cp1", "rm -f /var/lib/slipway/boot/reports/*/from-disk")
    slipway(stage, "reboot", "node1")
    on(stage, "cp1", "ls /var/lib/slipway/boot/reports/*/from-disk")
    after = assert_ready(stage)
    assert after["bootID"] != before["bootID"]
    assert after["machineID"] == before["machineID"]
    assert on_node(stage, "cat canary") == "kept"


def test_an_empty_machine_with_a_bios_becomes_a_node_in_one_up(monkeypatch):
    with with_vm(monkeypatch, "--disk=12", "--disk=1") as (stage, (_, other_disk)):
        add_swap_partition(other_disk)
        untouched = digest(other_disk)

        status, said = up(stage, power_on=True)
        assert status == 0
        assert f"on the disk /dev/vda of node1 ({MAC})" in said.partition("Updating (")[0]
        assert on_node(stage, "hostname; grep nameserver /etc/resolv.conf; stat -fc %T /sys/fs/cgroup").split() == [
            *("node1", "nameserver", "198.18.2.53", "cgroup2fs")
        ]
        assert "PRIVATE KEY" not in on(stage, "cp1", "cat /var/lib/slipway/boot/orders/*").stdout
        proofs.nothing_changes(stage)
        assert_survives_a_reboot(stage)
        proofs.is_healthy(stage)
        assert digest(other_disk) == untouched

        key = on_node(stage, "cat /etc/ssh/ssh_host_ed25519_key.pub")
        assert "NOT reset" not in stage.destroy("--skip-preview").stdout
        proofs.nothing_is_left(stage)
        (known := stage.folder / "known_hosts").write_text(f"192.0.2.21 {key}\n")
        left = stage.run("ssh", f"-oUserKnownHostsFile={known}", "ops@192.0.2.21", "cat canary .ssh/authorized_keys")
        assert [line.split()[-1] for line in left.stdout.splitlines()] == ["kept", "operator"]


def test_the_gate_says_where_the_chain_stops_and_uefi_is_installed_and_reinstalled(monkeypatch):
    with with_vm(monkeypatch, "--uefi") as (stage, (disk,)):
        subprocess.run(["mkfs.ext4", "-q", disk, "100M"], check=True)
        with_timeouts(stage, ssh="45s")
        said = stops(stage, power_on=True, mac="52:54:00:00:00:12")
        assert f"no DHCP request from node1 (52:54:00:00:00:12). These did ask, and are not listed: {MAC}" in said
        with_timeouts(stage)
        said = stops(stage, power_on=True, resolvers=["192.0.2.253"])
        assert "wrong resolver: 192.0.2.253 gives it no address for deb.debian.org" in said
        said = stops(stage, power_on=False, disk="/dev/sda")
        assert "no disk /dev/sda. It has /dev/vda (12 GB, /dev/disk/by-id/virtio-node1-0)" in said
        said = stops(stage, power_on=False)
        assert "/dev/vda of node1 is not empty, so it was not written. It holds ext4 on /dev/vda" in said
        subprocess.run(["e2fsck", "-fn", disk], check=True)

        status, said = up(stage, power_on=False, disk="/dev/disk/by-id/virtio-node1-0", erase=True)
        assert status == 0
        assert "ERASES" in said.partition("Updating (")[0]
        assert on_node(stage, "ls -d /sys/firmware/efi")
        assert_survives_a_reboot(stage)

        before = assert_ready(stage)
        on_node(stage, "sync")
        stage.localcloud("vm", "on", "node1", "--disk-first")  # As real firmware has it after an install.
        proofs.eventually(lambda: stage.slipway("ssh", "node1", "--", "true", check=False).returncode, 0, seconds=600)
        slipway(stage, "reinstall", "node1")
        stage.up("--skip-preview")
        assert assert_ready(stage)["machineID"] != before["machineID"]
        assert on_node(stage, "ls") == ""
        proofs.nothing_changes(stage)
