"""The private bucket for the installer's files and the cluster's credentials."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_aws import s3

from slipway.aws.policy import Scope
from slipway.components.base import Component
from slipway.platforms.aws_okd import policy


@dataclass(frozen=True)
class PrivateBucketArgs:
    name: str
    scope: Scope
    tags: Mapping[str, str]
    protect: bool


class PrivateBucket(Component):
    """Depend on it to come after its safeguards. It keeps no versions, so what is deleted is gone."""

    def __init__(self, name: str, args: PrivateBucketArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("okd:PrivateBucket", name, opts)
        bucket = s3.Bucket(
            name, bucket=args.name, force_destroy=True, tags=args.tags, opts=self.child(protect=args.protect)
        )
        # One after another, since S3 refuses changes of a bucket's settings that overlap.
        closed = s3.BucketPublicAccessBlock(
            name,
            bucket=bucket.id,
            block_public_acls=True,
            block_public_policy=True,
            ignore_public_acls=True,
            restrict_public_buckets=True,
            opts=self.child(),
        )
        default = s3.BucketServerSideEncryptionConfigurationRuleApplyServerSideEncryptionByDefaultArgs(
            sse_algorithm="AES256"
        )
        encrypted = s3.BucketServerSideEncryptionConfiguration(
            name,
            bucket=bucket.id,
            rules=[s3.BucketServerSideEncryptionConfigurationRuleArgs(apply_server_side_encryption_by_default=default)],
            opts=self.child(depends_on=[closed]),
        )
        document = policy.only_over_tls(args.scope, args.name)
        s3.BucketPolicy(name, bucket=bucket.id, policy=document, opts=self.child(depends_on=[encrypted]))
        self.register_outputs({})
