"""Offline checks of `backup`."""

from collections.abc import Iterator

from slipway.config.backup import OWN_BUCKET
from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error, warning
from slipway.errors import SlipwayError
from slipway.kubeadm.backup.locations import directory_host

_SHORTEST_PERIOD = 60
# A reset or a reboot empties these.
_PERISHABLE = (
    *("/dev", "/proc", "/run", "/sys", "/tmp", "/var/run", "/opt/cni", "/opt/containerd"),
    *(f"/etc/{name}" for name in ("cni", "containerd", "dnsmasq", "haproxy", "kubernetes", "slipway")),
    *(f"/var/lib/{name}" for name in ("calico", "cni", "containerd", "etcd", "haproxy", "kubelet", "slipway")),
    *(f"/var/log/{name}" for name in ("calico", "containers", "kubernetes", "pods")),
)


def _period(config: Config) -> Iterator[Problem]:
    if config.backup and config.backup.every < _SHORTEST_PERIOD:
        yield error("backup", "backup.every", "backups this close together would never end.", "Use 1m or more.")


def _key(config: Config) -> Iterator[Problem]:
    if config.backup and config.backup.key:  # It is empty while it is encrypted.
        from slipway.kubeadm.backup import keys

        try:
            keys.identities(config.backup.key.get_secret_value(), "this secret")
        except SlipwayError as failure:
            yield error("backup", "backup.key", failure.cause, f"{failure.fix} For a new one: `{keys.NEW_KEY}`.")


def _protected(config: Config) -> Iterator[Problem]:
    if config.protect and not config.backup:
        place = "a directory on a host, with backup.key" if config.hosts else "s3"
        message = "a protected cluster needs backups: without them, it is lost with the hosts of its etcd."
        yield error(
            "backup", "backup", message, f"Set backup.to to {place} (see docs/backup.md), or turn `protect` off."
        )


def _on_aws(config: Config) -> Iterator[Problem]:
    if config.backup and config.backup.in_directory:
        message = "a directory on AWS would be deleted with its host, and backups must outlive the stack."
        yield error("backup", "backup.to", message, "Write s3, or s3://BUCKET/PREFIX.")


def _own_key(config: Config) -> Iterator[Problem]:
    if config.backup and config.backup.key is None:
        from slipway.kubeadm.backup.keys import NEW_KEY

        message = "on existing machines Slipway has no place for a key that would outlive them."
        yield error("backup", "backup.key", message, f"Run `{NEW_KEY}`.")


def _bucket(config: Config) -> Iterator[Problem]:
    if not (backup := config.backup) or backup.in_directory:
        return
    if backup.to == OWN_BUCKET:
        fix = "Name yours as s3://BUCKET/PREFIX, or a directory."
        yield error("backup", "backup.to", "Slipway makes a bucket only for a stack on AWS.", fix)
    elif not backup.s3:
        fix = "Set backup.s3.accessKey and backup.s3.secretKey with `pulumi config set --secret --path`."
        yield error("backup", "backup.s3", "existing machines need keys of their own for S3.", fix)
    if backup.host:
        yield error("backup", "backup.host", "backups in S3 lie on no host.", "Remove it.")


def _directory(config: Config) -> Iterator[Problem]:
    if not (backup := config.backup) or not backup.in_directory:
        return
    if backup.s3:
        yield error("backup", "backup.s3", "backups in a directory need no keys for S3.", "Remove it.")
    if doomed := next((it for it in _PERISHABLE if f"{backup.to}/".startswith(f"{it}/")), None):
        message = f"a destroy or a reboot would take the backups under {doomed} with it."
        yield error("backup", "backup.to", message, "Choose another directory, such as /srv/backups.")
    name = directory_host(config, backup)
    if backup.host and name not in config.hosts:
        fix = f"Name one of: {', '.join(config.hosts)}."
        yield error("backup", "backup.host", f"{name} is not among the stack's hosts.", fix)
    elif name and {"control-plane", "etcd"}.intersection(config.hosts[name].roles):
        fix = "Name another host in backup.host, unless the directory is mounted from elsewhere."
        yield warning(
            "backup", "backup.host", f"the loss of {name} would take the cluster's data and its backups.", fix
        )


_SHARED: Checks = {_period: set(), _key: set(), _protected: {"backup"}}
AWS_CHECKS: Checks = {**_SHARED, _on_aws: set()}
EXISTING_HOSTS_CHECKS: Checks = {**_SHARED, _own_key: set(), _bucket: set(), _directory: {"hosts", "backup.host"}}
