"""The settings for backups of a kubeadm cluster."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from slipway.config.addresses import DnsLabel
from slipway.config.section import Section, setting
from slipway.config.traits import ANY, Capability
from slipway.config.values import Duration, Invalid, Secret, between, matching, shown, text

OWN_BUCKET = "s3"
_BUCKET = r"(?!.*\.\.)(?![0-9.]+$)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"
_LONGEST_PATH = 512


def _destination(value: object) -> str:
    given = text(value)
    if given.lower() == OWN_BUCKET:
        return OWN_BUCKET
    if given.lower().startswith("s3://"):
        bucket, _, path = given[5:].partition("/")
        if not re.fullmatch(_BUCKET, bucket):
            fix = "Use 3 to 63 lower-case letters, digits, dots and hyphens."
            raise Invalid(f"{shown(bucket)} cannot be the name of an S3 bucket.", fix)
        # A policy would read *, ? and $ as patterns.
        return "/".join([f"s3://{bucket}", *_folders(path, r"[A-Za-z0-9._=+@-]+", "letters, digits and . _ = + @ -")])
    if given.startswith("/") and (folders := _folders(given, r"[^\x00-\x1f\ud800-\udfff]+", "printable characters")):
        return "/" + "/".join(folders)
    fix = "Write s3, s3://BUCKET/PREFIX, or a directory's full path, such as /srv/backups."
    raise Invalid(f"{shown(value)} is not a place for backups.", fix)


def _folders(path: str, pattern: str, allowed: str) -> list[str]:
    folders = [part for part in path.split("/") if part]
    if len(path) > _LONGEST_PATH or not all(re.fullmatch(pattern, it) and it.strip(". ") for it in folders):
        fix = f"Use at most {_LONGEST_PATH} characters, only {allowed}, and no folder named . or .."
        raise Invalid(f"backups cannot be kept under {shown(path)}.", fix)
    return folders


class S3Access(Section):
    access_key: Secret = setting(ANY, "As a Pulumi secret. The control planes keep it.")
    secret_key: Secret = setting(ANY, "Likewise.")
    region: Annotated[str, matching(r"[a-z0-9]+(-[a-z0-9]+)*", "a region", "Write it like us-west-2.", lower=True)] = (
        setting(ANY, "The bucket's region.", default="us-east-1")
    )
    endpoint: (
        Annotated[str, matching(r"https://[A-Za-z0-9.-]+(:[0-9]{1,5})?/?", "an endpoint", "Write https://HOST[:PORT].")]
        | None
    ) = setting(ANY, "For another store that speaks S3. Default: AWS.", default=None)


class Backup(Section):
    to: Annotated[str, BeforeValidator(_destination)] = setting(
        ANY,
        "Where [backups](backup.md) go: `s3://BUCKET/PREFIX`; on AWS `s3`, for a bucket that Slipway "
        "makes; on existing machines a directory.",
    )
    every: Duration = setting(ANY, "The time between backups.", default=21600)
    keep: Annotated[int, between(1, 1000)] = setting(ANY, "How many of the newest are kept.", default=28)
    key: Secret | None = setting(
        ANY,
        "An age key, as a Pulumi secret. Required on existing machines. Default on AWS: one that Slipway "
        "keeps in Parameter Store.",
        default=None,
    )
    host: DnsLabel | None = setting(
        Capability.EXISTING_HOSTS, "The host with the directory. Default: the admin host.", default=None
    )
    s3: S3Access | None = setting(Capability.EXISTING_HOSTS, default=None)

    @property
    def in_directory(self) -> bool:
        return self.to.startswith("/")
