"""Slipway's own bucket and key on AWS. They are no Pulumi resources, since a stack built again must find them."""

from slipway.aws.api import Api, AwsError, calling
from slipway.errors import SlipwayError
from slipway.kubeadm.backup import keys
from slipway.kubeadm.backup.history import BucketVersions
from slipway.kubeadm.backup.spec import AwsStorage, KeyParameter
from slipway.runtime.report import Report
from slipway.runtime.step import step


@step()
def prepare(vault: AwsStorage, report: Report) -> str:
    """Makes what is missing, and gives the key's public half if the key is Slipway's."""
    api, tags = Api(vault.settings), [{"Key": key, "Value": value} for key, value in vault.tags.items()]
    if vault.place.owner:
        _make_bucket(api, vault, tags)
    if not vault.key:
        return ""
    if (key := find_key(vault.key)) is None:
        key, words = keys.generate(), f"Decrypts the backups in {vault.place}"
        with calling(f"store the backups' key in {vault.key}"):  # It never overwrites.
            api.client("ssm").put_parameter(
                Name=vault.key.name, Description=words, Value=key, Type="SecureString", Tags=tags
            )
    return keys.recipient(key, f"The value of {vault.key}")


def _make_bucket(api: Api, vault: AwsStorage, tags: list[dict[str, str]]) -> None:
    s3, place = api.client("s3"), vault.place
    # A new bucket is private and encrypted by default. S3 refuses us-east-1 as a constraint.
    where = {} if place.region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": place.region}}
    try:
        with calling(f"make the bucket {place.bucket}"):
            s3.create_bucket(Bucket=place.bucket, **where)
    except AwsError as failure:
        if failure.code != "BucketAlreadyOwnedByYou":
            raise
    with calling(f"tag the bucket {place.bucket}"):
        s3.put_bucket_tagging(Bucket=place.bucket, ExpectedBucketOwner=place.owner, Tagging={"TagSet": tags})
    if vault.history_days:
        BucketVersions(s3, place).turn_on(vault.history_days)


def find_key(parameter: KeyParameter) -> str | None:
    try:
        with calling(f"read the backups' key from {parameter}"):
            found = Api(parameter.settings).client("ssm").get_parameter(Name=parameter.name, WithDecryption=True)
    except AwsError as failure:
        if failure.missing:
            return None
        raise
    return str(found["Parameter"]["Value"])


def read_key(parameter: KeyParameter) -> str:
    if (key := find_key(parameter)) is None:
        fix = "Put it back from a copy. Without one, `pulumi up -s STACK` makes a new key, for new backups."
        raise SlipwayError(f"The backups' key is gone from {parameter}, and nothing else opens them.", fix)
    return key
