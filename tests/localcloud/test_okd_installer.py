"""The stand-in for openshift-install, and what Ignition makes of its files."""

import gzip
import json
import re
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from localcloud.okd import certificates, disk, go_yaml, ignition
from localcloud.okd.cluster.plan import Plan
from localcloud.okd.fetching import Failed
from localcloud.okd.installer import account
from tests.support.localcloud.aws import aws
from tests.support.localcloud.okd import KEY, create

__all__ = ["aws"]


@pytest.fixture
def key(aws, monkeypatch):
    held = SimpleNamespace(access_key="AKIA", secret_key="secret", token=None, method="env")
    session = SimpleNamespace(get_credentials=lambda: held, client=aws.client)
    monkeypatch.setattr(account.boto3, "Session", lambda region_name: session)
    return held


def files_of(directory):
    config = json.loads((directory / "bootstrap.ign").read_text())
    return disk.contents(config, lambda resource: b64decode(resource["source"].partition(",")[2]))


def test_each_target_consumes_the_last_and_edits_carry_over(key, tmp_path, monkeypatch):
    directory = tmp_path / "assets"
    monkeypatch.setenv("LOCALCLOUD_HOURS_AGO", "13")
    assert create(directory, "manifests", metadata={"name": "a-name-that-is-far-too-long"}) == 0
    assert not (directory / "install-config.yaml").exists()
    machines = list(directory.glob("openshift/99_openshift-cluster-api_master-machines-*.yaml"))
    assert len(machines) == 3
    for file in machines:
        file.unlink()
    assert create(directory, "ignition-configs") == 0
    shown = {file.name for file in directory.iterdir() if not file.name.startswith(".")}
    assert shown == {"auth", "bootstrap.ign", "master.ign", "metadata.json", "worker.ign"}
    plan, first = Plan(files_of(directory)), (directory / "bootstrap.ign").read_bytes()
    assert re.fullmatch(r"a-name-that-is-far-to-[a-z0-9]{5}", plan.infra)
    assert (plan.every("Machine"), plan.one("Scheduler", "cluster")["spec"]["mastersSchedulable"]) == ([], True)
    assert len(gzip.compress(first)) > 16384 and KEY.encode() in first
    left = certificates.expiry(plan.pair("kubelet-signer")[0].encode()) - datetime.now(UTC)
    assert timedelta(hours=10) < left < timedelta(hours=11)
    monkeypatch.delenv("LOCALCLOUD_HOURS_AGO")
    assert create(directory, "ignition-configs") == 0
    assert (directory / "bootstrap.ign").read_bytes() == first


def test_what_it_refuses(key, tmp_path, capsys):
    small = {"name": "master", "platform": {"aws": {"type": "m6i.large"}}}
    refusals = {
        "auths required": {"pullSecret": "{}"},
        "no key found": {"sshKey": "ssh-rsa nonsense"},
        "must not overlap with any of the machine": {"networking": {"serviceNetwork": ["10.0.8.0/24"]}},
        "userTags[team]": {"platform": {"aws": {"region": "us-west-2", "userTags": {"team": ""}}}},
        "requirements of 4 vCPUs": {"controlPlane": small},
        "no public route53 zone": {"baseDomain": "example.org"},
    }
    for number, (words, changes) in enumerate(refusals.items()):
        assert create(tmp_path / str(number), "manifests", **changes) != 0
        assert words in capsys.readouterr().err
    key.token = "temporary"
    assert create(tmp_path / "temporary", "manifests") == 1
    assert "not valid for default credentials mode" in capsys.readouterr().err
    allowed = {"credentialsMode": "Manual", "publish": "Internal", "baseDomain": "example.org"}
    assert create(tmp_path / "manual", "manifests", **allowed) == 0


def test_ignition_replaces_a_file_only_when_told_to(tmp_path):
    (tmp_path / "motd").write_text("old")
    config = ignition.merged({}, {"storage": {"files": [ignition.file("/motd", "new", 0o600) | {"overwrite": False}]}})
    with pytest.raises(Failed, match="overwrite is false"):
        disk.write(tmp_path, config, {"/motd": b"new"})
    config["storage"]["files"][0]["overwrite"] = True
    disk.write(tmp_path, config, {"/motd": b"new"})
    assert ((tmp_path / "motd").read_text(), (tmp_path / "motd").stat().st_mode & 0o777) == ("new", 0o600)


def test_manifests_are_read_as_go_reads_them():
    assert go_yaml.first("---\n[Y, n, 0189, 12e4, 2026-01-02, 7]\n---\nb") == [True, False, 189, 12e4, "2026-01-02", 7]
    words = ["Y", "n", "0189", "12e4"]
    assert go_yaml.first(go_yaml.dump(words)) == words
