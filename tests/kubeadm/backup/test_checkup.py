"""What a run does about what the hosts and the store have lost since the last one."""

import json
from functools import cache
from types import SimpleNamespace

import pulumi
import pytest

from slipway import ssh
from slipway.aws.api import Api
from slipway.kubeadm import checkup
from slipway.kubeadm.backup import aws_storage, keys, locations
from slipway.kubeadm.backup import checkup as backups
from slipway.kubeadm.backup.spec import AwsStorage, Hosts, Schedule
from slipway.kubeadm.backup.store import BackupStore
from slipway.kubernetes.stored import Stored
from slipway.platforms.parse import parse
from slipway.preflight.checks import Request
from slipway.runtime.report import SILENT
from slipway.runtime.state import Resource, State
from tests.support.aws import configured
from tests.support.aws_emulated import cloud
from tests.support.backup import CLUSTER, KEY, SETTINGS
from tests.support.graph import stack_keys
from tests.support.kubeadm_changes import change_steps, run

__all__ = ["cloud"]
STACK = {"kubernetes": {"version": "1.34"}, "backup": {"to": "s3"}}
NEWEST = {"name": "newest", "taken": 0}
AGENT = {"now": 60, "newest": NEWEST, "failure": None, "scheduled": True, "enabled": True}


@cache
def live(version="1.34"):
    return State(tuple(run(State(), **STACK | {"kubernetes": {"version": version}})[1].made))


@pytest.fixture
def up(monkeypatch):
    """The program on a live stack, whose second control plane has something else to say than the others."""

    def with_answers(condition=None, agent=None, state=None, **settings):
        def answer(host, script, *_, **__):
            usual, own = (AGENT, agent) if script.name == "backup" else ({"etcd_version": "3.5.26"}, condition)
            own = own if host.name == "control-plane-1" else None
            return (
                ssh.Result(1, "", own) if isinstance(own, str) else ssh.Result(0, json.dumps(usual | (own or {})), "")
            )

        monkeypatch.setattr(ssh, "run", answer)
        monkeypatch.setattr(backups, "_in_the_cloud", lambda *_: [])
        monkeypatch.setattr(checkup, "_stored", lambda _: Stored.in_state(state or live()))
        graph, mocks = run(state or live(), **STACK | settings)
        return SimpleNamespace(graph=graph, state=State(tuple(mocks.made)), steps=change_steps(graph))

    return with_answers


def triggers(state):
    names = ("demo-backup-vault", "demo-backup-schedule")
    return [state.inputs("command:local:Command", name)["triggers"] for name in names]


def test_a_healthy_stack_gets_no_step_and_no_trigger(up):
    again = up()
    assert not again.steps and triggers(again.state) == triggers(live())


def test_broken_backups_are_set_up_again_each_time_and_then_left_alone(up):
    once = up(agent="Permission denied (publickey)").state
    twice = up(agent={"scheduled": False}, state=once).state
    for before, after in ((live(), once), (once, twice)):
        assert all(was != now for was, now in zip(triggers(before), triggers(after), strict=True))
    assert triggers(up(state=twice).state) == triggers(twice)


def test_a_fault_of_the_control_plane_ends_the_run_with_a_repair_each_time(up):
    first = up(condition={"healthy": False})
    assert first.steps["repair"] in first.graph.before(first.graph.command("demo-backup-schedule"))
    second = up(condition={"renewing": True}, state=first.state)
    assert second.steps["repair"].inputs["triggers"] != first.steps["repair"].inputs["triggers"]
    assert "stdin" not in up(state=second.state).steps["repair"].inputs


def test_the_mark_of_an_older_releases_restore_stops_up(up):
    with pytest.raises(pulumi.RunError, match=r"(?s)cut short.*slipway restore"):
        up(condition={"joined": False, "attempt": "restore"})


def test_an_etcd_too_old_for_the_next_is_refused_before_any_resource(up):
    with pytest.raises(pulumi.RunError, match=r"needs 3\.5\.26 or later.*control-plane-1 runs 3\.5\.24"):
        up(condition={"etcd_version": "3.5.24"}, state=live("1.33"))
    check = up(state=live("1.33")).steps["check"].step
    assert check["cluster"]["name"] == "demo" and check["has_backups"]


def stored(place, *more, recipient=None):
    hosts = Hosts(control_planes=[Stored.in_state(live()).admin])
    numbers = dict.fromkeys(("every", "keep", "lock_seconds", "seconds"), 3600)
    recipient = recipient or keys.recipient(KEY, "")
    schedule = Schedule(hosts=hosts, cluster=CLUSTER, place=place, recipient=recipient, **numbers)
    return Stored([schedule, *more])


def metal(backup=None, **settings):
    given = stack_keys("metal", backup={"to": "/srv/backups", "key": KEY} | (backup or {}), **settings)
    return parse(given, decrypted=["slipway:backup"]).config


def examined(config, serving=()):
    was = stored(locations.location_of(metal(), metal().backup, None))
    return backups.examine(Request(config, None, State(), "up"), was, serving)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"enabled": False}, "timer is off"),
        ({"newest": None}, "no backup left"),
        ({"now": 86400}, "overdue"),
        ({"failure": {"time": 9, "said": "the disk is full"}}, "the disk is full"),
    ],
)
def test_the_preview_says_why_backups_are_set_up_again(monkeypatch, answer, words):
    monkeypatch.setattr(ssh, "run", lambda *_, **__: ssh.Result(0, json.dumps(AGENT | answer), ""))
    is_broken, (said,) = examined(metal(), ["admin"])
    assert is_broken and said.severity == "warning" and words in said.message


def test_an_edit_that_would_strand_the_backups_is_refused():
    def refused(config):
        return [it.path for it in examined(config)[1] if it.severity == "error"]

    new = keys.generate()
    assert (refused(metal({"key": new})), refused(metal({"key": f"{new}\n{KEY}"}))) == (["backup.key"], [])
    without = metal().backup.model_copy(update={"key": None})
    assert refused(metal().model_copy(update={"backup": without})) == ["backup.key"]
    hosts = stack_keys("metal")["slipway:hosts"]
    hosts["edge"]["roles"].remove("admin")
    assert (refused(metal(hosts=hosts)), refused(metal({"host": "cp1"}, hosts=hosts))) == (["backup.host"], [])


@pytest.mark.parametrize("loss", ["bucket is", "versioning", "lifecycle rule", "key is gone", "another key"])
def test_what_the_cloud_has_lost_is_found_and_made_again(cloud, loss):
    config = configured(backup={"to": "s3"})
    place = BackupStore(config, config.backup, SETTINGS, stack="demo", host=None).place
    parameter = locations.key_parameter(config, config.backup, SETTINGS)
    wanted = AwsStorage(settings=SETTINGS, place=place, key=parameter, tags={"a": "b"}, history_days=30)

    def look(recipient):
        return backups.examine(Request(config, SETTINGS, State(), "up"), stored(place, wanted, recipient=recipient), [])

    recipient, bucket = aws_storage.prepare(wanted, SILENT), {"Bucket": place.bucket}
    s3, ssm = map(Api(SETTINGS).client, ("s3", "ssm"))
    {
        "bucket is": lambda: s3.delete_bucket(**bucket),
        "versioning": lambda: s3.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Suspended"}),
        "lifecycle rule": lambda: s3.delete_bucket_lifecycle(**bucket),
        "key is gone": lambda: ssm.delete_parameter(Name=parameter.name),
        "another key": lambda: ssm.put_parameter(Name=parameter.name, Value=KEY, Type="SecureString", Overwrite=True),
    }[loss]()
    is_broken, (said,) = look(recipient)
    assert is_broken and loss in said.message.replace(f" {place.bucket}", "")
    assert look(aws_storage.prepare(wanted, SILENT)) == (False, [])


def test_the_preview_tells_of_the_history_only_until_it_is_kept():
    def said(recorded):
        record = Resource(
            "command:local:Command", f"metal-{locations.BackupRecord.resource}", {"stdin": json.dumps(recorded)}
        )
        return list(backups.notices(Request(metal(), None, State((record,)), "preview")))

    assert said({"to": "/srv/backups", "ownKey": True, "endpoint": None}) and not said(
        json.loads(locations.BackupRecord.of(metal().backup).text())
    )
