"""Whether a live stack's backups still work, and whether this run would lose access to the existing ones."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial

from slipway.config.backup import Backup
from slipway.config.model import Config
from slipway.config.problems import Problem, error, warning
from slipway.errors import CloudError, SlipwayError
from slipway.gates.wait import Ready
from slipway.kubeadm.backup import keys, locations, remote
from slipway.kubeadm.backup.locations import BackupRecord
from slipway.kubeadm.backup.probe import verdict
from slipway.kubeadm.backup.spec import AwsStorage, Schedule
from slipway.kubernetes.stored import Stored
from slipway.preflight.checks import Request
from slipway.runtime.parallel import SSH_AT_ONCE, finished_within

_CHECK = "backup"
_SECONDS = 60


def notices(request: Request) -> Iterator[Problem]:
    if not (backup := request.config.backup) or not BackupRecord.of(backup).history:
        return
    if any(it.to == backup.to and not it.history for it in BackupRecord.all(request.state)):
        if backup.in_directory:
            message = "from this run on, the directory keeps each backup for a week after retention has deleted it."
            yield warning(_CHECK, "backup.to", message, "See that its disk has room for a week's more backups.")
        else:
            message = (
                f"this run turns versioning on in the bucket: deleted backups stay for {locations.HISTORY_DAYS} days."
            )
            yield warning(_CHECK, "backup.to", message, "Take the new permissions/aws/backups.json, if you use it.")


def examine(request: Request, stored: Stored, serving: Collection[str]) -> tuple[bool, list[Problem]]:
    """Whether backups must be set up again. `serving` names the control planes that can be asked."""
    if not (backup := request.config.backup) or not (schedule := stored.first(Schedule)):
        return False, []
    storage = stored.first(AwsStorage)
    problems = list(_losing_access(request.config, backup, schedule, had_own_key=not (storage and storage.key)))
    found = [*(_in_the_cloud(storage, schedule) if storage else ()), *_on_hosts(schedule, serving)]
    if found:
        fix = "`pulumi up -s STACK` sets them up again, and takes one."
        problems.append(warning(_CHECK, "backup", f"backups do not work as they were set up: {found[0]}.", fix))
    return bool(found), problems


def _losing_access(config: Config, backup: Backup, schedule: Schedule, *, had_own_key: bool) -> Iterator[Problem]:
    was, now = schedule.place.host_name, locations.directory_host(config, backup)
    if was and backup.in_directory and not backup.host and was != now:
        message = f"the backups lie on {was}, and this edit of the hosts would start a new directory on {now}."
        yield error(_CHECK, "backup.host", message, f"Set it to {was}, or to {now} once you have copied them there.")
    if had_own_key and not _opens(backup, schedule.recipient):
        message = "the key that opens the existing backups is no longer in it."
        fix = "Keep the old key, on a line below any new one. To do without, add backup to preflight.skip for one run."
        yield error(_CHECK, "backup.key", message, fix)


def _opens(backup: Backup, recipient: str) -> bool:
    if not backup.key:
        return backup.key is not None  # It is empty while it is encrypted.
    return recipient in {str(it.to_public()) for it in keys.identities(backup.key.get_secret_value(), "backup.key")}


def _in_the_cloud(storage: AwsStorage, schedule: Schedule) -> Iterator[str]:
    from slipway.aws.api import Api
    from slipway.kubeadm.backup.aws_storage import BucketVersions, find_key

    with suppress(SlipwayError):  # Whoever previews need not be allowed the key.
        if storage.key and (key := find_key(storage.key)) is None:
            yield f"their key is gone from {storage.key}, and a new one will not open the older backups"
        elif storage.key and key and keys.recipient(key, str(storage.key)) != schedule.recipient:
            yield f"{storage.key} holds another key than the one that they are encrypted for"
    try:
        if storage.history_days and not BucketVersions(Api(storage.settings).s3, storage.place).is_on():
            yield f"the bucket {storage.place.bucket} has lost its versioning or its lifecycle rule"
    except CloudError as failure:
        if failure.missing:
            yield f"the bucket {storage.place.bucket} is gone"


def _on_hosts(schedule: Schedule, serving: Collection[str]) -> Iterator[str]:
    hosts = [it for it in schedule.hosts.control_planes if it.name in serving]
    jobs = [partial(remote.ask_agent, it, "status", seconds=_SECONDS) for it in hosts]
    results = dict(zip(map(str, hosts), finished_within(_SECONDS, jobs, SSH_AT_ONCE), strict=True))
    for host, answer in results.items():
        if isinstance(answer, remote.Refusal):
            yield answer.cause.rstrip(".")
        elif isinstance(answer, dict) and not (answer["scheduled"] and answer["enabled"]):
            yield f"the timer is off on {host}"
    answers = {host: it for host, it in results.items() if isinstance(it, dict)}
    if answers and not isinstance(seen := verdict(answers, schedule.every), Ready):
        yield seen.saw
