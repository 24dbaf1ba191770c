"""Finds buckets by their tags: the image registry's, and the stack's own."""

from collections.abc import Iterator
from functools import partial

from slipway.aws import tags
from slipway.aws.api import Api, AwsError, calling
from slipway.aws.names import OWNED, controller_key
from slipway.teardown import Untracked


def tagged(api: Api, prefix: str, key: str, value: str) -> Iterator[str]:
    """S3 lists no tags, so only what has a fitting name is asked for its own."""
    with calling("list the account's buckets"):
        names = [it["Name"] for it in api.every("s3", "list_buckets", "Buckets") if it["Name"].startswith(prefix)]
    for name in names:
        try:
            with calling(f"read the tags of the bucket {name}"):
                labels = tags.of(api.s3.get_bucket_tagging(Bucket=name))
        except AwsError as failure:
            if not failure.missing:  # It has no tags, or has just gone.
                raise
        else:
            yield from [name] if labels.get(key) == value else []


def of_cluster(api: Api, infra_id: str) -> Iterator[Untracked]:
    for name in tagged(api, f"{infra_id}-", controller_key(infra_id), OWNED):
        yield Untracked(name, name, True, partial(_delete, api, name), kind="bucket")


def _delete(api: Api, name: str) -> None:
    s3 = api.s3
    with calling(f"empty and remove the bucket {name}"):
        for page in s3.get_paginator("list_object_versions").paginate(Bucket=name):
            versions = [*page.get("Versions", []), *page.get("DeleteMarkers", [])]
            if objects := [{"Key": it["Key"], "VersionId": it["VersionId"]} for it in versions]:
                s3.delete_objects(Bucket=name, Delete={"Objects": objects, "Quiet": True})
        s3.delete_bucket(Bucket=name)
