"""Images that an account makes, on a world that only takes notes."""

from types import SimpleNamespace

import pytest

from localcloud.aws.account import OTHER_ACCOUNT_ID
from tests.support.localcloud.aws import aws, refused
from tests.support.localcloud.oci import eventually

__all__ = ["aws"]

TAGS = [{"ResourceType": kind, "Tags": [{"Key": "made-by", "Value": "test"}]} for kind in ("image", "snapshot")]
SHARING = {"LaunchPermission": {"Add": [{"UserId": OTHER_ACCOUNT_ID}]}}


@pytest.fixture
def steps(aws, monkeypatch):
    taken, boot = [], aws.world.boot

    def save(disk):
        taken.append("save")
        return disk

    def booting(spec):
        return SimpleNamespace(stop=boot(spec).stop, shut_down=lambda: taken.append("shut down"), save=save)

    monkeypatch.setattr("localcloud.aws.hosts.PENDING_SECONDS", 0)
    aws.world.boot, aws.world.restart = booting, lambda machine: taken.append("start")
    return taken


def build(aws, name="golden", stop=True, options=(), **launch):
    id = aws.launch(f"builder of {name}", **launch)["InstanceId"]
    if stop:
        aws.ec2.stop_instances(InstanceIds=[id])
    image = aws.ec2.create_image(InstanceId=id, Name=name, TagSpecifications=TAGS, **dict(options))["ImageId"]
    eventually(lambda: aws.ec2.describe_images(ImageIds=[image])["Images"][0]["State"] == "available")
    return image


def listed(aws):
    return sorted(item["type"] for item in aws.cloud.inventory() if item["type"] in ("image", "snapshot"))


@pytest.mark.parametrize(
    ("stop", "options", "expected"),
    [
        (True, {}, ["shut down", "save"]),
        (False, {}, ["shut down", "save", "start"]),
        (False, {"NoReboot": True}, ["save"]),
    ],
)
def test_a_host_boots_the_disk_that_was_saved(aws, steps, stop, options, expected):
    image = build(aws, stop=stop, options=options)
    eventually(lambda: steps == expected)
    aws.launch("clone", ImageId=image)
    assert eventually(lambda: aws.world.booted.get("clone")).disk.name == image


def test_an_image_is_pending_at_first_and_its_name_is_taken(aws, steps, monkeypatch):
    monkeypatch.setattr("localcloud.aws.hosts.PENDING_SECONDS", 600)
    id = aws.launch("builder")["InstanceId"]
    image = aws.ec2.create_image(InstanceId=id, Name="golden")["ImageId"]
    with refused("InvalidAMIID.Unavailable"):
        aws.launch("early", ImageId=image)
    for name, code in (("golden", "Duplicate"), ("a:b", "Malformed")):
        with refused(f"InvalidAMIName.{code}"):
            aws.ec2.create_image(InstanceId=id, Name=name)


def test_another_account_sees_it_only_while_it_is_shared_and_never_its_tags(aws, steps):
    image, stranger = build(aws), aws.client("ec2", **aws.profiles["other-account"])
    trial = {"ImageId": image, "MinCount": 1, "MaxCount": 1, "DryRun": True}
    assert stranger.describe_images(ImageIds=[image])["Images"] == []
    with refused("AuthFailure"):
        stranger.run_instances(**trial)
    aws.ec2.modify_image_attribute(ImageId=image, **SHARING)
    (seen,) = stranger.describe_images(ExecutableUsers=["self"])["Images"]
    assert (seen["Name"], seen.get("Tags", [])) == ("golden", [])
    with refused("DryRunOperation"):
        stranger.run_instances(**trial)
    with refused("AuthFailure"):
        stranger.deregister_image(ImageId=image)
    assert listed(aws) == ["image", "snapshot"]
    aws.ec2.deregister_image(ImageId=image)
    assert stranger.describe_images(ImageIds=[image])["Images"] == []


def test_the_default_key_cannot_be_shared(aws, steps):
    image = build(aws, BlockDeviceMappings=[{"DeviceName": "/dev/sda1", "Ebs": {"Encrypted": True, "VolumeSize": 20}}])
    (disk,) = aws.ec2.describe_images(ImageIds=[image])["Images"][0]["BlockDeviceMappings"]
    assert (disk["Ebs"]["Encrypted"], disk["Ebs"]["VolumeSize"]) == (True, 20)
    with refused("AWS Managed CMK"):
        aws.ec2.modify_image_attribute(ImageId=image, **SHARING)


def test_snapshots_outlast_their_image(aws, steps):
    image = build(aws)
    (snapshot,) = aws.ec2.describe_snapshots(OwnerIds=["self"])["Snapshots"]
    assert (snapshot["State"], snapshot["Tags"]) == ("completed", TAGS[0]["Tags"])
    with refused("InvalidSnapshot.InUse"):
        aws.ec2.delete_snapshot(SnapshotId=snapshot["SnapshotId"])
    aws.ec2.deregister_image(ImageId=image)
    assert listed(aws) == ["snapshot"]
    aws.ec2.delete_snapshot(SnapshotId=snapshot["SnapshotId"])
    assert listed(aws) == []
