"""The emulated S3."""

import json
from hashlib import md5

import pytest

from tests.support.localcloud.aws import REGION, aws, refused

__all__ = ["aws"]


@pytest.fixture
def s3(aws):
    client = aws.client("s3")
    client.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": REGION})
    return client


def test_a_bucket_goes_only_once_it_is_empty(aws, s3):
    s3.put_object(Bucket="files", Key="a b/c+d.ign", Body=b"x" * 100_000, Metadata={"attempt": "1"})
    found = s3.get_object(Bucket="files", Key="a b/c+d.ign", ExpectedBucketOwner="123456789012")
    assert (found["ETag"].strip('"'), found["Metadata"]) == (md5(b"x" * 100_000).hexdigest(), {"attempt": "1"})
    assert [item["objects"] for item in aws.cloud.inventory() if item["type"] == "bucket"] == [["a b/c+d.ign"]]
    with refused("BucketNotEmpty"):
        s3.delete_bucket(Bucket="files")
    (version,) = s3.list_object_versions(Bucket="files")["Versions"]
    s3.delete_objects(Bucket="files", Delete={"Objects": [{key: version[key] for key in ("Key", "VersionId")}]})
    with refused("NoSuchKey"):
        s3.get_object(Bucket="files", Key=version["Key"])
    s3.delete_bucket(Bucket="files")
    assert s3.list_buckets()["Buckets"] == []


def test_both_apis_show_the_same_tags(aws, s3):
    with refused("NoSuchTagSet"):
        s3.get_bucket_tagging(Bucket="files")
    control, tags = aws.client("s3control"), [{"Key": "a", "Value": "<b>"}]
    which = {"AccountId": "123456789012", "ResourceArn": "arn:aws:s3:::files"}
    control.tag_resource(Tags=tags, **which)
    assert s3.get_bucket_tagging(Bucket="files")["TagSet"] == control.list_tags_for_resource(**which)["Tags"] == tags


def test_a_policy_opens_only_the_objects_that_it_names(aws, s3):
    for key in ("open", "shut"):
        s3.put_object(Bucket="files", Key=key, Body=b"x")
    statement = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::files/open"}
    aws.iam.create_user(UserName="reader")
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    aws.iam.put_user_policy(UserName="reader", PolicyName="read", PolicyDocument=policy)
    key = aws.iam.create_access_key(UserName="reader")["AccessKey"]
    reader = aws.client("s3", aws_access_key_id=key["AccessKeyId"], aws_secret_access_key=key["SecretAccessKey"])
    assert reader.get_object(Bucket="files", Key="open")["ETag"].strip('"') == md5(b"x").hexdigest()
    with refused("AccessDenied"):
        reader.get_object(Bucket="files", Key="shut")
    with refused("AccessDenied"):
        s3.get_object(Bucket="files", Key="open", ExpectedBucketOwner="210987654321")
    assert [item["name"] for item in aws.cloud.inventory() if item["type"] == "user"] == ["reader"]


def test_a_versioned_bucket_keeps_what_is_deleted_or_overwritten_until_each_version_goes(s3):
    s3.put_object(Bucket="files", Key="a", Body=b"1")
    s3.put_bucket_versioning(Bucket="files", VersioningConfiguration={"Status": "Enabled"})
    second = s3.put_object(Bucket="files", Key="a", Body=b"22")["VersionId"]
    s3.delete_object(Bucket="files", Key="a")
    listed = s3.list_object_versions(Bucket="files")
    assert [(it["VersionId"], it["Size"]) for it in listed["Versions"]] == [(second, 2), ("null", 1)]
    assert "Contents" not in s3.list_objects_v2(Bucket="files")
    with refused("NoSuchKey"):
        s3.get_object(Bucket="files", Key="a")
    for version in (*listed["Versions"], *listed["DeleteMarkers"]):
        with refused("BucketNotEmpty"):
            s3.delete_bucket(Bucket="files")
        s3.delete_object(Bucket="files", Key="a", VersionId=version["VersionId"])
    s3.delete_bucket(Bucket="files")


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ({"Expiration": {"Days": 1}}, "MalformedXML"),
        ({"Filter": {}}, "InvalidRequest"),
        ({"Filter": {}, "Expiration": {"Days": 1, "ExpiredObjectDeleteMarker": True}}, "MalformedXML"),
        ({"Filter": {}, "NoncurrentVersionExpiration": {"NoncurrentDays": 0}}, "InvalidArgument"),
    ],
)
def test_a_lifecycle_rule_must_select_and_act(s3, rule, code):
    rules = {"Rules": [{"Status": "Enabled", **rule}]}
    with refused(code):
        s3.put_bucket_lifecycle_configuration(Bucket="files", LifecycleConfiguration=rules)
