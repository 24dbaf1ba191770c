"""Finds the instances, buckets and IAM users of an OKD stack that are not in its state."""

from collections.abc import Iterator
from functools import partial

from slipway.aws import sdk, tags
from slipway.aws.api import Api, calling, every, unless_missing, where
from slipway.aws.credentials import AwsSettings
from slipway.aws.names import OWNED, controller_key
from slipway.names import CLUSTER_TAG, ROLE_TAG
from slipway.platforms.aws_okd.names import BOOTSTRAP, infra_prefix, minted_prefix
from slipway.runtime.state import Tagged
from slipway.teardown import Untracked

ATTEMPT_TAG = "slipway-attempt"


def tagged(settings: AwsSettings, cluster: str) -> list[Tagged]:
    api = Api(settings)
    aws, prefix = api.cli, f"slipway-{infra_prefix(cluster)}"
    names = _buckets(api, prefix, CLUSTER_TAG, cluster)
    found = [Tagged("bucket", name, name, f"{aws} s3 rb --force s3://{name}") for name in names]
    with calling("list IAM users and policies"):  # IAM lists no tags, so only a fitting name is asked for its own.
        iam = api.iam
        for name in (it["UserName"] for it in every(api.iam.list_users, lambda it: it["Users"])):
            if name.startswith(prefix) and tags.of(iam.get_user(UserName=name)["User"]).get(CLUSTER_TAG) == cluster:
                found.append(Tagged("IAM user", name, name, f"{aws} iam delete-user --user-name {name}"))
        for policy in every(api.iam.list_policies, lambda it: it["Policies"], Scope="Local"):
            name, arn = policy["PolicyName"], policy["Arn"]
            if name.startswith(prefix) and tags.of(iam.get_policy(PolicyArn=arn)["Policy"]).get(CLUSTER_TAG) == cluster:
                found.append(Tagged("IAM policy", arn, name, f"{aws} iam delete-policy --policy-arn {arn}"))
    return found


def _buckets(api: Api, prefix: str, key: str, value: str) -> Iterator[str]:
    """S3 lists no tags, so only what has a fitting name is asked for its own."""
    names = [it["Name"] for it in every(api.s3.list_buckets, lambda it: it["Buckets"]) if it["Name"].startswith(prefix)]
    for name in names:
        # A bucket that has no tags, or has just gone, is reported as missing.
        found = unless_missing(f"read the tags of the bucket {name}", api.s3.get_bucket_tagging, Bucket=name)
        if found and tags.of(found).get(key) == value:
            yield name


def cluster_buckets(api: Api, infra_id: str) -> Iterator[Untracked]:
    for name in _buckets(api, f"{infra_id}-", controller_key(infra_id), OWNED):
        yield Untracked(name, name, True, partial(_delete_bucket, api, name), kind="bucket")


def _delete_bucket(api: Api, name: str) -> None:
    s3 = api.s3
    with calling(f"empty and remove the bucket {name}"):
        for page in s3.get_paginator("list_object_versions").paginate(Bucket=name):
            versions = [*page.get("Versions", []), *page.get("DeleteMarkers", [])]
            objects: list[sdk.ObjectVersion] = [{"Key": it["Key"], "VersionId": it["VersionId"]} for it in versions]
            if objects:
                s3.delete_objects(Bucket=name, Delete={"Objects": objects, "Quiet": True})
        s3.delete_bucket(Bucket=name)


def minted_users(api: Api, infra_id: str) -> Iterator[Untracked]:
    with calling("list IAM users"):
        for name in (it["UserName"] for it in every(api.iam.list_users, lambda it: it["Users"])):
            if name.startswith(minted_prefix(infra_id)):
                labels = tags.of(api.iam.list_user_tags(UserName=name))
                if labels.get(controller_key(infra_id)) == OWNED:
                    yield Untracked(name, name, True, partial(_delete_user, api, name), kind="IAM user")


def _delete_user(api: Api, name: str) -> None:
    iam = api.iam
    with calling(f"remove the IAM user {name}"):
        for key in iam.list_access_keys(UserName=name)["AccessKeyMetadata"]:
            iam.delete_access_key(UserName=name, AccessKeyId=key["AccessKeyId"])
        for policy in iam.list_user_policies(UserName=name)["PolicyNames"]:
            iam.delete_user_policy(UserName=name, PolicyName=policy)
        for attached in iam.list_attached_user_policies(UserName=name)["AttachedPolicies"]:
            iam.detach_user_policy(UserName=name, PolicyArn=attached["PolicyArn"])
        iam.delete_user(UserName=name)


def instances(api: Api, infra_id: str) -> list[sdk.Instance]:
    found = api.instances(where(f"tag:{controller_key(infra_id)}", OWNED))
    return [it for it in found if it["State"]["Name"] != "terminated"]


def is_bootstrap(instance: sdk.Instance) -> bool:
    return tags.of(instance).get(ROLE_TAG) == BOOTSTRAP


def bootstrap_of(instances: list[sdk.Instance], attempt: str | None) -> sdk.Instance | None:
    """The machine that is at work on this attempt. The oldest, should a killed run have left two."""
    alive = (it for it in instances if is_bootstrap(it) and it["State"]["Name"] in ("pending", "running"))
    current = (it for it in alive if tags.of(it).get(ATTEMPT_TAG) == attempt)
    return min(current, key=lambda it: (it["LaunchTime"], it["InstanceId"]), default=None)
