"""Where the config puts the backups and their key, and what state records of that."""

import hashlib
from typing import Self

from pydantic import Field

from slipway.aws.credentials import AwsSettings
from slipway.aws.policy import Scope
from slipway.config.backup import OWN_BUCKET, Backup
from slipway.config.model import Config
from slipway.kubeadm.backup.spec import Cluster, KeyParameter, Location
from slipway.runtime.state import Record

HISTORY_DAYS = 30


class BackupRecord(Record):
    """While these settings stay the same, the preflight does not check the bucket again."""

    resource = "backup-record"

    to: str
    own_key: bool = Field(alias="ownKey")
    endpoint: str | None
    history: bool = False  # Deleted backups can be had back for a while.

    @classmethod
    def of(cls, backup: Backup) -> Self:
        settings = {"to": backup.to, "ownKey": backup.key is not None, "endpoint": backup.s3 and backup.s3.endpoint}
        has_history = backup.to == OWN_BUCKET or backup.in_directory
        return cls.model_validate(settings | ({"history": True} if has_history else {}))


class BackupRepairs(Record):
    """How often the preflight has found the backups broken."""

    resource = "backup-repairs"

    count: int


def cluster_of(config: Config) -> Cluster:
    return Cluster(
        name=config.name,
        api_name=config.api_name,
        pod_cidr=str(config.kubernetes.overlay_cidr),
        service_cidr=str(config.kubernetes.service_cidr),
    )


def directory_host(config: Config, backup: Backup) -> str:
    return backup.host or next(iter(config.hosts_with("admin") or config.hosts_with("control-plane")), "")


def location_of(config: Config, backup: Backup, scope: Scope | None) -> Location:
    """Each cluster has a folder of its own there."""
    if backup.in_directory:
        return Location(directory=f"{backup.to}/{config.name}", host_name=directory_host(config, backup))
    if scope and backup.to == OWN_BUCKET:
        # A stack that is built again gets the same name, and so finds the backups of the last one.
        digest = hashlib.sha256(f"{scope.account_id} {scope.region} {config.name}".encode()).hexdigest()[:12]
        bucket = f"slipway-backups-{config.name[:34].rstrip('-')}-{digest}"
        return Location(bucket=bucket, prefix=f"{config.name}/", region=scope.region, owner=scope.account_id)
    bucket, _, prefix = f"{backup.to.removeprefix('s3://')}/{config.name}/".partition("/")
    if scope:
        return Location(bucket=bucket, prefix=prefix, region=scope.region)
    assert backup.s3 is not None
    return Location(
        bucket=bucket,
        prefix=prefix,
        region=backup.s3.region,
        endpoint=backup.s3.endpoint or "",
        access_key=backup.s3.access_key.get_secret_value(),
        secret_key=backup.s3.secret_key.get_secret_value(),
    )


def key_parameter(config: Config, backup: Backup, settings: AwsSettings) -> KeyParameter | None:
    name = f"/slipway/{config.name}/backup-key"
    return KeyParameter(settings=settings, name=name) if backup.key is None else None
