"""A stack's backups and their key, as the operator reaches them. It needs only the config, since state may be lost."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from slipway.aws.credentials import AwsSettings
from slipway.aws.policy import Scope
from slipway.config.backup import Backup
from slipway.config.model import Config
from slipway.errors import CloudError, SlipwayError
from slipway.hosts import SshHost
from slipway.kubeadm.backup import locations
from slipway.kubeadm.backup.agent import catalog, stores
from slipway.kubeadm.backup.directory import Directory
from slipway.payload import Payload
from slipway.runtime.state import ask_pulumi

if TYPE_CHECKING:
    from slipway.kubeadm.backup.aws_storage import BucketVersions

_HELD = "held-"


class BackupStore:
    def __init__(
        self, config: Config, backup: Backup, provider: Payload, *, stack: str, host: Callable[[str], SshHost]
    ) -> None:
        self._config, self._backup, self._host, self._stack = config, _with_s3_keys(backup, stack), host, stack
        api = None
        if isinstance(provider, AwsSettings):
            from slipway.aws.api import Api  # Not at the top, since existing machines do without AWS's SDK.

            api = Api(provider)
        self._api = api
        self._settings = provider.model_copy(update={"region": api.region}) if api else provider
        scope = Scope(api.account.partition, api.account.id, api.region, config.name) if api else None
        self.place = locations.location_of(config, self._backup, scope)

    def entries(self) -> list[catalog.Entry]:
        """Including those of which only a copy from `hold` is left."""
        return self._catalog(self._sizes())

    def deleted(self) -> list[catalog.Entry]:
        """Those that the store still has in its history."""
        if self.place.directory:
            sizes = self._directory.deleted()
        else:
            sizes = {name: it["Size"] for name, it in self._history.originals().items()} if self.place.owner else {}
        listed = {it.name for it in self.entries()}
        return [it for it in self._catalog(sizes) if it.name not in listed]

    def fetch(self, name: str, target: Path) -> None:
        if self.place.owner:
            from slipway.aws.api import unless_denied

            originals = unless_denied(self._history.originals) or {}
            if version := originals.get(name) or originals.get(_HELD + name):
                return self._history.get(version, target)
        sizes = self._sizes()
        with self._store(f"download {name}") as store:
            return store.get(_HELD + name if name not in sizes and _HELD + name in sizes else name, target)

    def hold(self, name: str, source: Path) -> None:
        """Saves a copy under a name that the agents' retention ignores, in every release."""
        with self._store(f"hold {name}") as store:
            store.put(_HELD + name, source)

    def release_holds(self) -> None:
        with self._store("delete the held copies of backups") as store:
            for held in catalog.entries(store.sizes(), _HELD + self._config.name):
                store.delete(held.name)

    def key(self) -> str:
        settings = self._settings
        parameter = isinstance(settings, AwsSettings) and locations.key_parameter(self._config, self._backup, settings)
        if not parameter:
            return str(_decrypted(self._stack)["key"])
        from slipway.kubeadm.backup import aws_storage

        return aws_storage.read_key(parameter)

    def _catalog(self, sizes: Mapping[str, int]) -> list[catalog.Entry]:
        held = {it.name.removeprefix(_HELD): it.size for it in catalog.entries(sizes, _HELD + self._config.name)}
        return catalog.entries({**held, **sizes}, self._config.name)

    def _sizes(self) -> dict[str, int]:
        try:
            with self._store(f"list the backups in {self.place}") as store:
                return store.sizes()
        except CloudError as failure:
            if failure.missing and self.place.owner:  # The first `up` makes it.
                return {}
            raise

    @property
    def _directory(self) -> Directory:
        return Directory(self._host(self.place.host_name), self.place.directory)

    @property
    def _history(self) -> "BucketVersions":
        from slipway.kubeadm.backup.aws_storage import BucketVersions

        assert self._api is not None
        return BucketVersions(self._api.s3, self.place)

    @contextmanager
    def _store(self, purpose: str) -> Iterator[stores.Bucket | Directory]:
        if self.place.directory:
            yield self._directory
            return
        from slipway.aws.api import calling

        place = self.place.model_dump()
        with calling(purpose):
            yield stores.Bucket(self._api.s3 if self._api else stores.s3_client(place), place)


def _with_s3_keys(backup: Backup, stack: str) -> Backup:
    if not backup.s3:
        return backup
    plain = _decrypted(stack)["s3"]
    opened = {"access_key": SecretStr(plain["accessKey"].strip()), "secret_key": SecretStr(plain["secretKey"].strip())}
    return backup.model_copy(update={"s3": backup.s3.model_copy(update=opened)})


def _decrypted(stack: str) -> Any:
    result = ask_pulumi("config", "get", "slipway:backup", f"--stack={stack}")
    if result.returncode:
        fix = "Set PULUMI_CONFIG_PASSPHRASE if the stack has a passphrase."
        raise SlipwayError(f"Pulumi does not decrypt the secrets under backup: {result.stderr.strip()}", fix)
    return json.loads(result.stdout)
