"""Whether the bucket can work. Only a new or changed one is checked, so that this never holds up a repair."""

from collections.abc import Iterator
from functools import partial

from slipway.aws import sdk
from slipway.aws.api import AwsError, calling, unless_denied
from slipway.aws.preflight.survey import Survey
from slipway.config.backup import Backup
from slipway.config.problems import Problem, error
from slipway.kubeadm.backup import locations
from slipway.kubeadm.backup.agent import stores
from slipway.kubeadm.backup.spec import Location
from slipway.preflight.checks import Check, Request

_NAME, _PATH = "backup", "backup.to"


def _is_due(request: Request, backup: Backup) -> bool:
    return request.purpose == "check" or locations.BackupRecord.of(backup) != locations.BackupRecord.find(request.state)


def checks(survey: Survey) -> Iterator[Check]:
    if (backup := survey.config.backup) and _is_due(survey.request, backup):
        place = locations.location_of(survey.config, backup, survey.plan.scope)
        yield Check("permissions", "aws:profile", partial(_permissions, survey, backup, place))
        if not place.owner:
            own_role = not survey.config.identity.existing
            yield Check(_NAME, _PATH, lambda: _bucket(survey.api.s3, place, own_role=own_role))


def on_machines(request: Request) -> Iterator[Check]:
    if (backup := request.config.backup) and backup.s3 and backup.s3.secret_key and _is_due(request, backup):
        place = locations.location_of(request.config, backup, None)
        yield Check(_NAME, _PATH, lambda: _bucket(stores.s3_client(place.model_dump()), place, own_role=False))


def _permissions(survey: Survey, backup: Backup, place: Location) -> Iterator[Problem]:
    from slipway.aws.preflight.permissions import ruled_out

    history = {"s3:GetLifecycleConfiguration", "s3:PutBucketVersioning", "s3:PutLifecycleConfiguration"}
    wanted = {"s3:CreateBucket", "s3:PutBucketTagging", *history} if place.owner else set()
    wanted |= {"ssm:GetParameter", "ssm:PutParameter", "ssm:AddTagsToResource"} if backup.key is None else set()
    wanted |= set() if survey.config.identity.existing else {"iam:PutRolePolicy"}
    if wanted and (denied := ruled_out(survey.api, wanted)):
        message = f"{survey.api.account.caller} may not set backups up: {', '.join(sorted(denied))}."
        fix = "Allow those actions, or bring your own bucket in backup.to and your own key in backup.key."
        yield error("permissions", "aws:profile", message, fix)


def _bucket(s3: sdk.S3Client, place: Location, *, own_role: bool) -> Iterator[Problem]:
    try:
        with calling(f"list {place}"):
            s3.list_objects_v2(Bucket=place.bucket, Prefix=place.prefix, MaxKeys=1)
    except AwsError as failure:
        if failure.missing:
            fix = "Make it, or name another. On AWS, `s3` alone has Slipway make one."
            yield error(_NAME, _PATH, f"there is no bucket named {place.bucket}.", fix)
        elif failure.code and not failure.transient:
            message = f"these credentials could not find a backup in {place} again: {failure.code}."
            yield error(
                _NAME, _PATH, message, "Check the bucket's name, and allow them s3:ListBucket and s3:GetObject."
            )
        else:
            raise
        return
    if own_role and (key := unless_denied(partial(_customer_key, s3, place))):
        message = f"the bucket encrypts with the KMS key {key}, which the control planes' role may not use."
        yield error(_NAME, _PATH, message, "Use a bucket with S3's own keys: backups are encrypted before they leave.")


def _customer_key(s3: sdk.S3Client, place: Location) -> str:
    with calling(f"read how {place.bucket} is encrypted"):
        rules = s3.get_bucket_encryption(Bucket=place.bucket)["ServerSideEncryptionConfiguration"]["Rules"]
    named = (rule.get("ApplyServerSideEncryptionByDefault", {}).get("KMSMasterKeyID", "") for rule in rules)
    return next((key for key in named if key and not key.endswith("alias/aws/s3")), "")
