"""What a control plane deletes or overwrites can be had back, and what a restore holds is not deleted."""

import json
import os
import re
import subprocess
import sys
import time

import pytest
from botocore.exceptions import ClientError

from slipway.aws import policy
from slipway.aws.api import Api
from slipway.kubeadm.backup import aws_storage
from slipway.kubeadm.backup.agent import BackupFailed, catalog
from slipway.kubeadm.backup.spec import AwsStorage
from slipway.kubeadm.backup.store import BackupStore
from slipway.runtime.report import SILENT
from tests.support.aws import ACCOUNT, configured
from tests.support.aws_emulated import cloud
from tests.support.aws_kubeadm import prod
from tests.support.backup import SETTINGS, local_hosts, plane, store_in
from tests.support.graph import STACKS

__all__ = ["cloud", "local_hosts", "plane"]
DAY = 86400
NAME = catalog.new_name("demo", "0123abcd", 0)


def prepared():
    """As the program's own step would leave the bucket."""
    config = configured(backup={"to": "s3"})
    store = BackupStore(config, config.backup, SETTINGS, stack="demo", host=None)
    days = prod().command("aws-prod-backup-vault").step["history_days"]
    aws_storage.prepare(AwsStorage(settings=SETTINGS, place=store.place, tags={"a": "b"}, history_days=days), SILENT)
    return store


def as_control_plane(cloud, place):
    cloud.iam.create_user(UserName="plane")
    document = policy.backups(policy.Scope("aws", ACCOUNT, place.region, "demo"), place.bucket, place.prefix)
    cloud.iam.put_user_policy(UserName="plane", PolicyName="backups", PolicyDocument=document)
    key = cloud.iam.create_access_key(UserName="plane")["AccessKey"]
    return cloud.client("s3", aws_access_key_id=key["AccessKeyId"], aws_secret_access_key=key["SecretAccessKey"])


def test_a_control_plane_cannot_erase_the_buckets_history(cloud, tmp_path):
    store = prepared()
    s3, bucket = as_control_plane(cloud, store.place), {"Bucket": store.place.bucket}
    file = bucket | {"Key": f"demo/{NAME}"}
    first = s3.put_object(**file, Body=b"the backup")["VersionId"]
    s3.put_object(**file, Body=b"rubbish")
    s3.delete_object(**file)
    for attempt in (
        lambda: s3.delete_object(**file, VersionId=first),
        lambda: s3.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Suspended"}),
        lambda: s3.delete_bucket_lifecycle(**bucket),
    ):
        with pytest.raises(ClientError, match="AccessDenied"):
            attempt()
    assert s3.delete_objects(**bucket, Delete={"Objects": [{"Key": file["Key"], "VersionId": first}]})["Errors"]
    assert (store.entries(), [it.name for it in store.deleted()]) == ([], [NAME])
    store.fetch(NAME, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == b"the backup"


def test_a_bucket_from_before_gets_versioning_and_keeps_its_owners_rules(cloud):
    config, s3 = configured(backup={"to": "s3"}), cloud.client("s3")
    place = BackupStore(config, config.backup, SETTINGS, stack="demo", host=None).place
    aws_storage.prepare(AwsStorage(settings=SETTINGS, place=place, tags={"a": "b"}), SILENT)
    theirs = {"ID": "theirs", "Status": "Enabled", "Filter": {"Prefix": "logs/"}, "Expiration": {"Days": 9}}
    s3.put_bucket_lifecycle_configuration(Bucket=place.bucket, LifecycleConfiguration={"Rules": [theirs]})
    prepared(), prepared()
    kept, ours = s3.get_bucket_lifecycle_configuration(Bucket=place.bucket)["Rules"]
    assert (kept, ours["NoncurrentVersionExpiration"]) == (theirs, {"NoncurrentDays": 30})
    assert s3.get_bucket_versioning(Bucket=place.bucket)["Status"] == "Enabled"


def test_the_documented_way_deletes_the_bucket_with_its_versions(cloud, monkeypatch):
    place, s3 = prepared().place, Api(SETTINGS).client("s3")
    s3.put_object(Bucket=place.bucket, Key="demo/a", Body=b"x")
    s3.delete_object(Bucket=place.bucket, Key="demo/a")
    program = re.search(r"python -c '(.*?)'", (STACKS.parent / "docs/backup.md").read_text(), re.DOTALL)[1]
    monkeypatch.setattr(sys, "argv", ["-c", place.bucket])
    exec(program, {})
    assert s3.list_buckets()["Buckets"] == []


def test_a_control_plane_cannot_erase_the_directorys_history(plane, local_hosts, tmp_path):
    name, store = plane.plant(time.time() - 9 * DAY), store_in(plane)
    os.utime(plane.directory / name, (0, 0))
    (rubbish := tmp_path / "rubbish").write_text("rubbish")
    for _ in range(2):
        with pytest.raises(BackupFailed, match="already"):
            plane.store.put(name, rubbish)
        plane.store.delete(name)
    assert subprocess.run(plane.command, input=f"delete .deleted/{name}\n".encode(), capture_output=True).returncode
    plane.back_up()
    assert [it.name for it in store.deleted()] == [name]
    store.fetch(name, tmp_path / "back")
    assert (tmp_path / "back").read_text() == "an older backup"
    os.utime(plane.directory / ".deleted" / name, (0, time.time() - 7.1 * DAY))
    plane.back_up()
    assert store.deleted() == []


def test_retention_leaves_a_held_backup_under_its_name(plane, local_hosts, tmp_path):
    name, store = plane.plant(time.time() - DAY), store_in(plane)
    store.hold(name, plane.directory / name)
    newest = plane.ask("now", keep=1)["name"]
    (plane.directory / ".deleted" / name).unlink()
    assert [it.name for it in store.entries()] == [name, newest]
    store.fetch(name, tmp_path / "back")
    assert (tmp_path / "back").read_text() == "an older backup"
    store.release_holds()
    assert plane.files() == {newest}


def test_the_operators_policy_lets_it_write_only_held_copies():
    statements = json.loads((STACKS.parent / "permissions/aws/backups.json").read_text())["Statement"]
    (writes,) = [it for it in statements if {"s3:PutObject", "s3:DeleteObject"} & set(it["Action"])]
    assert writes["Resource"].endswith("/@NAME@/held-*")
