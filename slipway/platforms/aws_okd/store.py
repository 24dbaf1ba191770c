"""The private bucket that holds the installer's files and the cluster's credentials."""

from functools import partial

from slipway.aws.api import Api, calling, unless_missing
from slipway.platforms.aws_okd.spec import Bucket

BOOTSTRAP_CONFIG = "bootstrap.ign"
KUBECONFIG = "auth/kubeconfig"
# The bootstrap config comes last, so it is there only when the set is whole.
FILES = (KUBECONFIG, "auth/kubeadmin-password", "metadata.json", "master.ign", "worker.ign", BOOTSTRAP_CONFIG)


class Store:
    def __init__(self, api: Api, bucket: Bucket) -> None:
        # Buckets' names are global, so every call names the account too.
        self._s3, self._name, self._owner = api.s3, bucket.name, bucket.account_id

    def put(self, key: str, text: str, attempt: str) -> None:
        with calling(f"write s3://{self._name}/{key}"):
            put = partial(self._s3.put_object, Bucket=self._name, ExpectedBucketOwner=self._owner)
            put(Key=key, Body=text.encode(), Metadata={"attempt": attempt})

    def get(self, key: str) -> str:
        with calling(f"read s3://{self._name}/{key}"):
            found = self._s3.get_object(Bucket=self._name, ExpectedBucketOwner=self._owner, Key=key)
            return found["Body"].read().decode()

    def delete(self, key: str) -> None:
        with calling(f"delete s3://{self._name}/{key}"):
            self._s3.delete_object(Bucket=self._name, ExpectedBucketOwner=self._owner, Key=key)

    def bootstrapping(self) -> str | None:
        """The attempt whose bootstrap config is stored. None before the first, and once a cluster has taken over."""
        head = partial(self._s3.head_object, Bucket=self._name, ExpectedBucketOwner=self._owner)
        found = unless_missing(f"look for s3://{self._name}/{BOOTSTRAP_CONFIG}", head, Key=BOOTSTRAP_CONFIG)
        return found["Metadata"].get("attempt", "") if found else None
