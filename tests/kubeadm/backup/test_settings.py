"""`backup` in the config, and its preflight against the emulated AWS."""

import pytest

from slipway.kubeadm.backup import aws_storage, keys, locations
from slipway.kubeadm.backup.probe import Backups
from slipway.kubeadm.backup.spec import AwsStorage
from slipway.kubeadm.backup.store import BackupStore
from slipway.platforms.parse import parse
from slipway.runtime.report import SILENT
from slipway.runtime.state import Resource, State
from tests.support import config as rig
from tests.support.aws import configured
from tests.support.aws_preflight import account, cloud, errors, fault, found
from tests.support.backup import ON_METAL, SECRET, SETTINGS
from tests.support.graph import stack_keys
from tests.support.localcloud.aws import REGION

__all__ = ["account", "cloud"]
S3_KEYS = {"accessKey": SECRET, "secretKey": SECRET}


@pytest.mark.parametrize(
    ("stack", "backup", "path", "words"),
    [
        ("dev", {"to": "s3"}, "backup", "it is for aws-kubeadm and ssh-kubeadm"),
        ("aws-dev", {"to": "/srv/backups"}, "backup.to", "must outlive"),
        ("aws-dev", {"to": "backups"}, "backup.to", "not a place"),
        ("aws-dev", {"to": "s3://My_Bucket"}, "backup.to", "name of an S3 bucket"),
        ("aws-dev", {"to": "s3://bucket/*"}, "backup.to", "cannot be kept under"),
        ("aws-dev", {"to": "s3", "keep": 0}, "backup.keep", "out of range"),
        ("aws-dev", {"to": "s3", "every": "5s"}, "backup.every", "1m or more"),
        ("aws-dev", {"to": "s3", "host": "admin"}, "backup.host", "it is for ssh-kubeadm"),
        ("aws-dev", {"to": "s3", "key": keys.generate()}, "backup.key", "in plain"),
        ("metal", {"to": "/srv/backups"}, "backup.key", "slipway backup new-key"),
        ("metal", ON_METAL | {"to": "/srv/../var/lib/etcd"}, "backup.to", "cannot be kept under"),
        ("metal", ON_METAL | {"to": "/var/lib//slipway/"}, "backup.to", "a destroy or a reboot"),
        ("metal", ON_METAL | {"host": "nas"}, "backup.host", "not among"),
        ("metal", ON_METAL | {"s3": S3_KEYS}, "backup.s3", "need no keys"),
        ("metal", ON_METAL | {"to": "s3"}, "backup.to", "only for a stack on AWS"),
        ("metal", ON_METAL | {"to": "s3://bucket"}, "backup.s3", "keys of their own"),
        ("metal", ON_METAL | {"to": "s3://bucket", "s3": S3_KEYS, "host": "edge"}, "backup.host", "on no host"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(stack, backup, path, words):
    said = rig.errors(stack, backup=backup)
    assert list(said) == [path] and words in said[path] and "AGE-SECRET-KEY" not in said[path]


@pytest.mark.parametrize(("stack", "backup"), [("aws-prod", {"to": "s3"}), ("metal", ON_METAL)])
def test_protect_needs_backups_and_can_be_lifted_without_them(stack, backup):
    assert "needs backups" in rig.errors(stack, protect=True, backup=None)["backup"]
    assert not rig.errors(stack, protect=True, backup=backup) and not rig.errors(stack, protect=False, backup=None)


def test_a_secret_that_is_no_age_key_is_refused_and_not_shown():
    keyed = stack_keys("metal", backup=ON_METAL | {"key": "hunter2"})
    (problem,) = errors(parse(keyed, decrypted=["slipway:backup"]).problems)
    assert "not an age key" in problem.message and "hunter2" not in str(problem)


def test_a_directory_on_a_control_plane_is_a_warning():
    warned = [rig.problems("metal", backup=ON_METAL | {"host": host}) for host in ("edge", "cp1")]
    assert [any(it.check == "backup" for it in problems) for problems in warned] == [False, True]


def test_a_bucket_is_written_as_people_write_it():
    assert configured(backup={"to": " S3://bucket//a/b/ "}).backup.to == "s3://bucket/a/b"


def bucket_errors(to, **options):
    skip = {"skip": ["account", "permissions", "quotas", "zones", "machines", "images", "network"]}
    return [it.message for it in errors(found(backup={"to": to}, preflight=skip, **options))]


def test_preflight_refuses_a_bucket_that_cannot_work_unless_it_is_in_use_already(cloud):
    assert bucket_errors("s3://theirs") == ["there is no bucket named theirs."]
    in_use = Resource(
        "command:local:Command",
        "demo-backup-record",
        {"stdin": '{"to": "s3://theirs", "ownKey": false, "endpoint": null}'},
    )
    assert bucket_errors("s3://theirs", state=State((in_use,))) == []
    s3 = cloud.client("s3")
    s3.create_bucket(Bucket="theirs", CreateBucketConfiguration={"LocationConstraint": REGION})
    assert bucket_errors("s3://theirs") == []
    cipher = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "alias/own"}}
    s3.put_bucket_encryption(Bucket="theirs", ServerSideEncryptionConfiguration={"Rules": [cipher]})
    assert "the KMS key alias/own" in bucket_errors("s3://theirs")[0]
    fault(cloud, "aws-deny", action="s3:ListBucket")
    assert "could not find a backup" in bucket_errors("s3://theirs")[0]


def test_preflight_names_the_rights_that_the_bucket_and_the_key_need(cloud):
    fault(cloud, "aws-deny", action="ssm:PutParameter")
    (problem,) = errors(found("permissions", backup={"to": "s3"}))
    assert "may not set backups up: ssm:PutParameter" in problem.message


def test_a_stack_that_is_built_again_finds_the_bucket_and_the_key(cloud):
    config = configured(backup={"to": "s3"})
    store, parameter = (
        BackupStore(config, config.backup, SETTINGS, stack="demo", host=None),
        locations.key_parameter(config, config.backup, SETTINGS),
    )
    assert store.entries() == []
    assert "key is gone" in Backups(control_planes=[], every=60, key=parameter).glance().saw
    wanted = AwsStorage(settings=SETTINGS, place=store.place, key=parameter, tags={"slipway-cluster": "demo"})
    assert aws_storage.prepare(wanted, SILENT) == aws_storage.prepare(wanted, SILENT) == keys.recipient(store.key(), "")
    assert {it["type"] for it in cloud.cloud.inventory() if "demo" in it["name"]} == {"bucket", "parameter"}
