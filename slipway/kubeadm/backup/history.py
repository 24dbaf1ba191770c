"""The versions in Slipway's own bucket, which the control planes can add to and never erase."""

import shutil
from pathlib import Path
from typing import Any

from slipway.aws.api import AwsError, calling
from slipway.kubeadm.backup.spec import Location

_RULE = "slipway-history"


class BucketVersions:
    def __init__(self, s3: Any, place: Location) -> None:
        self._s3, self._place = s3, place
        self._bucket = {"Bucket": place.bucket, "ExpectedBucketOwner": place.owner}

    def turn_on(self, days: int) -> None:
        with calling(f"turn versioning on in the bucket {self._place.bucket}"):
            self._s3.put_bucket_versioning(**self._bucket, VersioningConfiguration={"Status": "Enabled"})
        rule = {
            "ID": _RULE,
            "Status": "Enabled",
            "Filter": {"Prefix": self._place.prefix},
            "NoncurrentVersionExpiration": {"NoncurrentDays": days},
            "Expiration": {"ExpiredObjectDeleteMarker": True},
        }
        # The call replaces every rule, so the owner's are sent back with it.
        rules = [*(it for it in self._rules() if it.get("ID") != _RULE), rule]
        with calling(f"set the lifecycle of the bucket {self._place.bucket}"):
            self._s3.put_bucket_lifecycle_configuration(**self._bucket, LifecycleConfiguration={"Rules": rules})

    def is_on(self) -> bool:
        with calling(f"read the versioning of the bucket {self._place.bucket}"):
            status = self._s3.get_bucket_versioning(**self._bucket).get("Status")
        return status == "Enabled" and any(it.get("ID") == _RULE and it["Status"] == "Enabled" for it in self._rules())

    def originals(self) -> dict[str, dict[str, Any]]:
        """Each file's first version. A backup is written once, so any later one is not Slipway's."""
        prefix = self._place.prefix
        with calling(f"list the versions in {self._place}"):
            pages = self._s3.get_paginator("list_object_versions").paginate(**self._bucket, Prefix=prefix)
            # S3 lists a key's newest version first.
            return {it["Key"].removeprefix(prefix): it for page in pages for it in page.get("Versions", [])}

    def get(self, version: dict[str, Any], target: Path) -> None:
        with calling(f"download {version['Key']}"), target.open("wb") as file:
            found = self._s3.get_object(**self._bucket, Key=version["Key"], VersionId=version["VersionId"])
            shutil.copyfileobj(found["Body"], file)

    def _rules(self) -> list[dict[str, Any]]:
        try:
            with calling(f"read the lifecycle of the bucket {self._place.bucket}"):
                return list(self._s3.get_bucket_lifecycle_configuration(**self._bucket)["Rules"])
        except AwsError as failure:
            if failure.code == "NoSuchLifecycleConfiguration":
                return []
            raise
