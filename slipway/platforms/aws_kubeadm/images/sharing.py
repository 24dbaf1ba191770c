"""Which other accounts may launch an image."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from slipway.aws import sdk
from slipway.aws.api import AwsError, calling, unless_denied
from slipway.config.values import shown
from slipway.errors import SlipwayError
from slipway.platforms.aws_kubeadm.images import marks
from slipway.platforms.aws_kubeadm.images.context import BuildContext

_AWS_KEY = "alias/aws/ebs"
_OWN_KEY = "Build with --kms-key and a key of your own, whose policy lets the other accounts use it."


def account_ids(given: Iterable[str]) -> list[str]:
    """The console shows an ID in groups of four."""
    words = [word.strip() for listed in given for word in listed.split(",")]
    for word in words:
        if not re.fullmatch(r"[0-9]{12}", word.replace("-", "")):
            fix = "Give its 12 digits, as `aws sts get-caller-identity` prints them there."
            raise SlipwayError(f"An image cannot be shared with {shown(word)}, which is no AWS account's ID.", fix)
    return list(dict.fromkeys(word.replace("-", "") for word in words))


def refuse_in_advance(context: BuildContext, accounts: Sequence[str], kms_key: str | None) -> None:
    _refuse_owner(context, accounts)
    key = kms_key or unless_denied(lambda: _default_key(context))
    if key and _is_amazons(context, key):
        why = "--kms-key names" if kms_key else f"this account encrypts every new disk in {context.api.region} with"
        raise SlipwayError(f"--share: {why} AWS's own key, and an image under that key cannot be shared.", _OWN_KEY)


def grant(context: BuildContext, image: sdk.Image, accounts: Sequence[str]) -> None:
    _refuse_owner(context, accounts)
    image_id = image["ImageId"]
    with calling(f"read the snapshots of {image_id}"):
        snapshots = context.api.ec2.describe_snapshots(SnapshotIds=marks.snapshots_of(image))["Snapshots"]
    keys = sorted({it["KmsKeyId"] for it in snapshots if it.get("Encrypted") and it.get("KmsKeyId")})
    if any(_is_amazons(context, key) for key in keys):
        raise SlipwayError(f"{image_id} is encrypted with AWS's own key, which no other account can use.", _OWN_KEY)
    _change(context, image_id, "Add", accounts)
    for key in keys:
        context.report(f"warning: their machines end at launch unless the policy of {key} lets those accounts use it.")


def revoke(context: BuildContext, image: sdk.Image, accounts: Sequence[str]) -> None:
    _change(context, image["ImageId"], "Remove", accounts)


def shared_with(context: BuildContext, image_id: str) -> list[str]:
    with calling(f"read who may launch {image_id}"):
        found = context.api.ec2.describe_image_attribute(ImageId=image_id, Attribute="launchPermission")
    return sorted(str(who) for permission in found.get("LaunchPermissions", []) for who in permission.values())


def _change(context: BuildContext, image_id: str, verb: Literal["Add", "Remove"], accounts: Sequence[str]) -> None:
    permission: sdk.LaunchPermissions = {}
    permission[verb] = [{"UserId": account} for account in accounts]
    context.call(
        f"change who may launch {image_id}",
        context.api.ec2.modify_image_attribute,
        ImageId=image_id,
        LaunchPermission=permission,
    )


def _refuse_owner(context: BuildContext, accounts: Sequence[str]) -> None:
    if context.api.account.id in accounts:
        raise SlipwayError(f"{context.api.account.id} is the image's own account.", "Name only the others.")


def _default_key(context: BuildContext) -> str | None:
    with calling("read the region's default for disk encryption"):
        ec2 = context.api.ec2
        enforced = ec2.get_ebs_encryption_by_default()["EbsEncryptionByDefault"]
        return str(ec2.get_ebs_default_kms_key_id()["KmsKeyId"]) if enforced else None


def _is_amazons(context: BuildContext, key: str) -> bool:
    """False when KMS will not say: EC2 then refuses by itself, only later."""
    if key.endswith(_AWS_KEY):
        return True
    try:
        with calling(f"look up the key {key}"):
            return bool(context.api.kms.describe_key(KeyId=key)["KeyMetadata"]["KeyManager"] == "AWS")
    except AwsError as failure:
        if failure.denied:
            return False
        raise
