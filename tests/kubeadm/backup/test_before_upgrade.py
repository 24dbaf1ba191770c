"""The check of etcd's version and the backup with which an upgrade begins, and the repair with which a run may end."""

import json
import time

import pyrage
import pytest

from slipway import keys as ssh_keys
from slipway.errors import SlipwayError
from slipway.kubeadm import change_spec, checkup, condition, upgrade
from slipway.kubeadm.backup import before_upgrade, keys, remote
from slipway.kubeadm.backup.agent import catalog
from slipway.kubeadm.backup.agent.__main__ import Agent
from slipway.kubeadm.backup.opening import opened
from slipway.kubeadm.certificates import expiry, renewal
from slipway.kubeadm.condition import Condition
from slipway.kubernetes import drain
from slipway.runtime.report import SILENT
from tests.support.backup import CLUSTER, SNAPSHOT, local_hosts, plane
from tests.support.hosts import HOST
from tests.support.kubeadm_live import LiveFleet, upgrading

__all__ = ["local_hosts", "plane"]
ADMIN = HOST.model_copy(update={"private_key": ssh_keys.generate().private})


@pytest.fixture
def take(plane, local_hosts, tmp_path, monkeypatch):
    """The real agent, with the settings that it is sent."""
    monkeypatch.setattr(before_upgrade, "_HOME", str(plane.home))
    monkeypatch.setattr(before_upgrade, "_KEPT_IN", str(tmp_path / "kept"))

    def ask(_, __, request, files=None, **___):
        for name in ("settings.json", "serve", "directory") if files else ():
            (plane.home / name).write_text(files[name])
        return json.dumps(Agent(plane.home, plane.root).answer(request)) if request == "trial" else ""

    monkeypatch.setattr(remote, "ask", ask)
    return lambda: before_upgrade.take(CLUSTER, plane=HOST, admin=ADMIN, lock_seconds=1)


def test_the_admin_host_keeps_the_last_two_and_only_the_stacks_key_opens_them(take, tmp_path):
    (tmp_path / "kept").mkdir()
    older = [before_upgrade.PREFIX + catalog.new_name("metal", "0123abcd", time.time() - age) for age in (99, 9)]
    for name in older:
        (tmp_path / "kept" / name).write_text("of an earlier upgrade")
    name = take()
    assert [it.name for it in before_upgrade.entries(ADMIN, "metal")] == [older[1], name]
    with opened(tmp_path / "kept" / name, keys.openers(ADMIN.private_key, "")) as backup:
        assert backup.snapshot.read() == SNAPSHOT
    with pytest.raises(pyrage.DecryptError):
        pyrage.decrypt((tmp_path / "kept" / name).read_bytes(), keys.openers(ssh_keys.generate().private, ""))


def test_one_that_does_not_open_is_not_kept(take, monkeypatch):
    monkeypatch.setattr(keys, "ssh_recipient", lambda _: ssh_keys.generate().public)
    with pytest.raises(SlipwayError, match="another key"):
        take()
    assert before_upgrade.entries(ADMIN, "metal") == []


def test_the_check_fails_without_its_backup_and_on_an_old_etcd(monkeypatch):
    def no_room(*_, **__):
        raise SlipwayError("No space left", "")

    fleet = LiveFleet(monkeypatch, etcd_hosts=3)
    monkeypatch.setattr(before_upgrade, "take", no_room)
    request = upgrading(fleet).model_copy(update={"cluster": CLUSTER})
    with pytest.raises(SlipwayError, match="No space left"):
        upgrade.check(request, SILENT)
    fleet.conditions["e2"] = {"etcd_version": "3.5.9"}
    with pytest.raises(SlipwayError, match=r"e2 runs 3\.5\.9"):
        upgrade.check(request, SILENT)


@pytest.mark.parametrize(
    ("member", "version", "words"),
    [
        ({"etcd_version": "3.5.25"}, "1.34", "needs 3.5.26"),
        ({"etcd_version": "3.5.25"}, "1.33.9", None),
        ({"etcd_version": "3.5.26"}, "v1.34.3", None),
        ({"etcd_version": "3.6.4"}, "1.34.5", None),
        ({"etcd_version": "3.5.32", "etcd_v2": True}, "1.34", "v2 API"),
        ({"etcd_version": "3.6.8"}, "1.37", "needs 3.6.11"),
    ],
)
def test_each_move_of_etcd_has_its_least_patch(member, version, words):
    found = [it.cause for it in condition.etcd_refusals({"cp": Condition(**member)}, version)]
    assert [words in it for it in found] == [True] * bool(words)


def repairing(fleet):
    machines = {"control_planes": fleet.machines(fleet.planes), "workers": fleet.machines(fleet.workers)}
    return fleet.change(change_spec.Repair, etcd=[], **machines)


def test_a_repair_finishes_what_killed_commands_left(monkeypatch):
    fleet, renewals = LiveFleet(monkeypatch), []
    monkeypatch.setattr(expiry, "survey", lambda *_: None)
    monkeypatch.setattr(renewal, "renew", lambda inventory, *_, **__: renewals.append(inventory))
    fleet.diverted.add("cp1")
    drain.cordon_by_name(fleet.admin, fleet.node_of("w0"))
    answers, _ = condition.survey(fleet.machines(fleet.planes), [])
    assert len(list(condition.faults(answers))) == 2
    checkup.repair(repairing(fleet), SILENT)
    assert not (fleet.diverted or fleet.cordoned or renewals)
    for reason in ("renewing", "expiring"):
        fleet.conditions = {"cp2": {reason: True}}
        checkup.repair(repairing(fleet), SILENT)
    assert len(renewals) == 2


def test_a_repair_fails_on_a_cluster_that_stays_broken(monkeypatch):
    fleet = LiveFleet(monkeypatch)
    fleet.hosts["cp1"].member_id = None
    with pytest.raises(SlipwayError, match="etcd does not answer on cp1"):
        checkup.repair(repairing(fleet), SILENT)
    fleet.hosts["cp1"].joined = False
    with pytest.raises(SlipwayError, match="no longer in the cluster"):
        checkup.repair(repairing(fleet), SILENT)
