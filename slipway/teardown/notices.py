"""What a destroy that ends well still has to tell. A step's output is only a status, which a terminal erases."""

from contextlib import suppress
from pathlib import Path

from slipway.runtime.report import Report
from slipway.teardown.inventory import Untracked

DELETES_VOLUMES = (
    "A destroy deletes every volume whose reclaim policy is Delete, with its data. "
    "To keep one, first patch its PersistentVolume to Retain."
)


class Notices:
    """Kept in a file, which also carries them from the clean-up to the sweep and across an interruption."""

    def __init__(self, key: str, report: Report) -> None:
        self._name, self._report = f"destroyed-{key[-8:]}.txt" if key else "destroyed.txt", report
        self._lines: list[str] = []
        self._told: set[str] = set()
        self._file: Path | None = None
        with suppress(OSError):  # A read-only checkout must not stop a destroy.
            self._lines = (self._report.workspace.folder() / self._name).read_text().splitlines()

    def add(self, line: str) -> None:
        line = " ".join(line.split())
        if line not in self._lines:
            self._lines.append(line)
            self._save()
        self._tell(line)

    def keep(self, volume: Untracked, why: str) -> None:
        self.add(f"Kept the volume {volume.name} ({volume.id}): {why}. To delete it: {volume.remove}")

    def mention(self, volume_id: str) -> bool:
        return any(f"({volume_id})" in line for line in self._lines)

    def forget(self, volume_id: str) -> None:
        if self.mention(volume_id):
            self._lines = [line for line in self._lines if f"({volume_id})" not in line]
            self._save()

    def sum_up(self) -> None:
        if not self._lines:
            return
        self._save()
        for line in self._lines:
            self._tell(line)
        where = [f"These notices are saved in {self._file}"] if self._file else []
        for line in where:
            self._report(line)
        from slipway.runtime import diagnostics  # Slow to import, and most destroys have nothing to tell.

        diagnostics.warn(self._report.workspace.named("\n".join([*self._lines, *where])))

    def _tell(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._report(line)

    def _save(self) -> None:
        with suppress(OSError):
            file = self._report.workspace.folder() / self._name
            file.write_text("".join(f"{line}\n" for line in self._lines))
            self._file = file
