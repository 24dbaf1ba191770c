"""The hook that decides whether a disk is written, with files for disks."""

import re
import shutil
import subprocess

import pytest

from slipway import scripts
from tests.support.machine import Machine

GB = 1953125


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    for name in ("wc", "dd", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name in ("debconf-set", "blockdev", "udevadm"):
        made.program(name)
    made.program("wget", f"cat {tmp_path}/tmp/slipway-report >>{tmp_path}/told; echo noted")
    made.program("sleep", "kill $PPID")  # A refusal never returns.
    for name in ("sda", "sdb", "sr0"):
        made.write(f"sys/block/{name}/device")
    made.write("sys/block/loop0/size")
    made.write("lib/partman/init.d/25md-devices")
    made.write("dev/disk/by-id/one").unlink()
    (made / "dev/disk/by-id/one").symlink_to("../../sda")
    for name, sectors in (("sda", 20 * GB), ("sdb", GB), ("sdb/sdb1", GB)):
        disk(made, name, sectors)
    return made


def disk(machine, name, sectors=8192, content="", **tags):
    device = name.rpartition("/")[2]
    machine.write(f"dev/{device}", content or "\0" * 4096)
    for place in (name, device):
        machine.write(f"sys/class/block/{place}/size", str(sectors))
    for tag, value in tags.items():
        machine.write(f"tags/{device}.{tag}", f"{value}\n")


def choose(machine, device="sda", erase="no"):
    root = machine.root
    machine.program(
        "blkid", f'for it; do :; done; [[ $* == *TYPE* ]] && t=TYPE || t=LABEL; cat {root}/tags/"${{it##*/}}.$t"'
    )
    machine.write(
        "tmp/slipway-settings", f"server= attempt= least_gb=10 label=ours erase={erase} disk={root}/dev/{device}"
    )
    source = re.sub(r"/(?=(tmp|sys|lib)/|dev/\$)", f"{root}/", scripts.source("in-installer"))
    subprocess.run([root / "bin/sh", "-c", source, "hook", "disk"], env={"PATH": f"{root}/bin"}, capture_output=True)
    return (root / "told").read_text().replace(str(root), "").strip(), bool(machine.calls("debconf-set"))


def test_an_empty_disk_is_taken_and_the_others_are_hidden_from_the_partitioner(machine):
    assert choose(machine) == ("/dev/sda", True)
    assert [it.name for it in (machine / "dev").glob("sd*")] == ["sda"]
    assert not (machine / "lib/partman/init.d/25md-devices").exists()


@pytest.mark.parametrize(
    ("name", "holds", "words"),
    [
        ("sda", {"TYPE": "xfs"}, "xfs on /dev/sda"),
        ("sda", {"content": "\0\0raw"}, "data of no known kind"),
        ("sda/sda1", {}, "a partition on /dev/sda1"),
        ("sda/sda1", {"TYPE": "ext4", "LABEL": "theirs"}, "ext4 on /dev/sda1"),
    ],
)
def test_a_disk_that_holds_anything_is_refused(machine, name, holds, words):
    disk(machine, name, 20 * GB, **holds)
    before = {it: it.read_bytes() for it in (machine / "dev").glob("sd*")}
    assert choose(machine) == (f"in-use {words}", False)
    assert {it: it.read_bytes() for it in (machine / "dev").glob("sd*")} == before


@pytest.mark.parametrize(
    ("device", "erase", "label"),
    [("disk/by-id/one", "yes", "theirs"), ("sda", "yes", "slipway-1"), ("sda", "no", "ours")],
)
def test_it_is_wiped_on_request_or_after_an_attempt_that_was_cut_short(machine, device, erase, label):
    disk(machine, "sda/sda1", content="data", TYPE="ext4", LABEL=label)
    assert choose(machine, device, erase) == ("/dev/sda", True)
    assert not any((machine / "dev/sda1").read_bytes())


@pytest.mark.parametrize(("device", "kind"), [("sdz", "no-disk"), ("sdb1", "no-disk"), ("sdb", "small-disk")])
def test_a_disk_that_will_not_do_is_answered_with_those_that_are_there(machine, device, kind):
    assert choose(machine, device, erase="yes") == (f"{kind} /dev/sda (20 GB)\n/dev/sdb (1 GB)", False)


def test_among_several_disks_a_kernels_name_is_not_enough_to_erase_one(machine):
    disk(machine, "sda/sda1", content="data", TYPE="ext4", LABEL="theirs")
    assert choose(machine, erase="yes") == ("unsure /dev/sda (20 GB)\n/dev/sdb (1 GB)", False)
    (machine / "sys/block/sdb/device").unlink()
    assert choose(machine, erase="yes")[1]
