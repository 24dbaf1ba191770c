"""A directory of backups on a host, as the operator reaches it."""

from dataclasses import dataclass
from pathlib import Path

from slipway import ssh
from slipway.hosts import SshHost
from slipway.kubeadm.backup import remote
from slipway.kubeadm.backup.agent.stores import read_sizes
from slipway.scripts import Script, lines

_SCRIPT = "backup-directory"


@dataclass(frozen=True)
class Directory:
    host: SshHost
    path: str

    def sizes(self) -> dict[str, int]:
        return read_sizes(self._ask("list"))

    def deleted(self) -> dict[str, int]:
        return read_sizes(self._ask("list-deleted"))

    def put(self, name: str, source: Path) -> None:
        with source.open("rb") as file:
            remote.stream(self.host, _SCRIPT, lines(self.path, f"put {name} {source.stat().st_size}"), source=file)

    def get(self, name: str, target: Path) -> None:
        with target.open("wb") as file:
            remote.stream(self.host, _SCRIPT, lines(self.path, f"get {name}"), target=file)

    def delete(self, name: str) -> None:
        self._ask(f"delete {name}")

    def _ask(self, request: str) -> str:
        data = lines(self.path, request)
        return remote.checked(
            self.host, ssh.run(self.host, Script(_SCRIPT, as_root=True), data, attempts=ssh.PERSISTENT)
        )
