"""The private bucket that holds the installer's files and the cluster's credentials."""

from typing import Any

from slipway.aws.api import Api, AwsError, calling
from slipway.platforms.aws_okd.spec import Bucket

BOOTSTRAP_CONFIG = "bootstrap.ign"
KUBECONFIG = "auth/kubeconfig"
# The bootstrap config comes last, so it is there only when the set is whole.
FILES = (KUBECONFIG, "auth/kubeadmin-password", "metadata.json", "master.ign", "worker.ign", BOOTSTRAP_CONFIG)


class Store:
    def __init__(self, api: Api, bucket: Bucket) -> None:
        self._api, self._bucket = api, bucket

    def put(self, key: str, text: str, attempt: str) -> None:
        self._call("put_object", "write", key, Body=text.encode(), Metadata={"attempt": attempt})

    def get(self, key: str) -> str:
        with calling(f"download {key}"):
            return str(self._call("get_object", "read", key)["Body"].read().decode())

    def delete(self, key: str) -> None:
        self._call("delete_object", "delete", key)

    def bootstrapping(self) -> str | None:
        """The attempt whose bootstrap config is stored. None before the first, and once a cluster has taken over."""
        try:
            return str(self._call("head_object", "look for", BOOTSTRAP_CONFIG)["Metadata"].get("attempt", ""))
        except AwsError as failure:
            if failure.missing or failure.code == "404":  # The answer to a HEAD has no body to name its error.
                return None
            raise

    def _call(self, operation: str, verb: str, key: str, **arguments: Any) -> Any:
        # Buckets' names are global, so another account could hold this one.
        place = {"Bucket": self._bucket.name, "Key": key, "ExpectedBucketOwner": self._bucket.account_id}
        with calling(f"{verb} s3://{self._bucket.name}/{key}"):
            return getattr(self._api.s3, operation)(**place, **arguments)
