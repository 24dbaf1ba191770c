"""Taking backups, and which ones retention may delete."""

import subprocess
import time

import pytest

from slipway.gates.wait import Ready
from slipway.kubeadm.backup import remote
from slipway.kubeadm.backup.agent import BackupFailed, catalog, stores
from slipway.kubeadm.backup.probe import Backups
from tests.support.backup import SNAPSHOT, plane
from tests.support.hosts import HOST

__all__ = ["plane"]
DAY = 86400


def test_retention_deletes_only_this_clusters_oldest(plane):
    now = time.time()
    oldest, older = (plane.plant(now - days * DAY) for days in (3, 2))
    plane.plant(now - 9 * DAY, cluster="metal-2")
    plane.plant(now - 9 * DAY, authority="0123abcd")
    plane.plant(now + DAY)
    for name in ("notes.txt", f"{oldest}.copy", f"old-{oldest}"):
        (plane.directory / name).write_text("the owner's")
    before = plane.files()
    made = plane.ask("now")["name"]
    assert plane.files() == before - {oldest} | {made} and older in before
    assert b"the content of" not in (plane.directory / made).read_bytes()
    assert not (plane.home / "work").exists()


def test_the_backup_of_an_up_deletes_none(plane):
    old = plane.plant(time.time() - DAY)
    assert {old, plane.ask("trial", keep=1)["name"]} == plane.files()


def test_two_hosts_that_overlap_leave_the_later_backup():
    first, second = (catalog.Entry(taken, str(taken), "a", 1) for taken in (1, 2))
    assert catalog.superseded([first, second], first, 1) == []
    assert catalog.superseded([first, second], second, 1) == [first]


@pytest.mark.parametrize(("age", "is_due"), [(60, False), (3700, True), (-DAY, True)])
def test_the_timer_takes_one_only_when_the_newest_is_old(plane, age, is_due):
    planted = plane.plant(time.time() - age)
    plane.plant(time.time(), authority="0123abcd")
    assert (plane.ask("due")["name"] != planted) == is_due


@pytest.mark.parametrize("snapshot", [b"", SNAPSHOT[:-40], b"x" + SNAPSHOT[1:]], ids=["empty", "short", "altered"])
def test_a_bad_snapshot_is_not_stored_and_costs_no_good_one(plane, snapshot):
    last = plane.plant(time.time() - DAY)
    plane.etcd_gives(snapshot)
    with pytest.raises(BackupFailed, match="its own checksum"):
        plane.ask("now", keep=1)
    assert plane.files() == {last}


def test_an_upload_that_reads_back_wrong_is_withdrawn(plane, monkeypatch):
    last = plane.plant(time.time() - DAY)
    monkeypatch.setattr(stores.Directory, "get", lambda _, name, target: target.write_text("rot"))
    with pytest.raises(BackupFailed, match="came back other"):
        plane.ask("now", keep=1)
    assert plane.files() == {last}


def test_a_failure_is_remembered_until_a_backup_succeeds(plane):
    plane.back_up()
    plane.etcd_gives(b"")
    with pytest.raises(BackupFailed):
        plane.ask("now")
    plane.ask("due")
    assert "checksum" in plane.ask("status")["failure"]["said"]


def test_a_host_that_is_being_restored_takes_none(plane):
    (plane.root / "etc/slipway/joined").unlink()
    with pytest.raises(BackupFailed, match="not in a cluster"):
        plane.ask("now")


def test_the_directory_takes_neither_half_a_file_nor_another_name(plane):
    name = catalog.new_name("metal", plane.authority, 0)
    (plane.directory / "notes.txt").write_text("the owner's")
    for request in (f"put {name} 100\nshort", "delete notes.txt\n", f"get ../{name}\n"):
        assert subprocess.run(plane.command, input=request.encode(), capture_output=True).returncode
    assert plane.files() == {"notes.txt"}


def test_status_says_when_backups_are_missing_overdue_failing_or_off(plane, monkeypatch):
    timer = {"scheduled": True}
    monkeypatch.setattr(remote, "ask_agent", lambda _, request, **__: plane.ask(request) | timer)
    look = Backups(control_planes=[HOST], every=3600).glance
    assert "no backup left" in look().saw
    plane.plant(time.time() - 3 * DAY)
    assert "overdue: the newest is 3 days old" in look().saw
    plane.etcd_gives(b"")
    with pytest.raises(BackupFailed):
        plane.ask("due")
    assert f"the last backup failed on {HOST}: etcd's snapshot" in look().saw
    plane.etcd_gives(SNAPSHOT)
    plane.ask("due")
    assert isinstance(look(), Ready)
    timer["scheduled"] = False
    assert "timer runs" in look().saw
