"""How a project asks for this very Slipway. A bare `slipway` would get whatever an index has under that name."""

import base64
import csv
import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from slipway.errors import SlipwayError

_THE_INSTALLERS = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


@dataclass(frozen=True)
class Origin:
    requirement: str
    files: dict[str, bytes] = field(default_factory=dict)  # The files that the requirement refers to.

    @property
    def is_local(self) -> bool:
        return "file://" in self.requirement


def installed() -> Distribution:
    # A checkout's egg-info has no WHEEL, and does not say where it came from.
    if found := next((it for it in distributions(name="slipway") if it.read_text("WHEEL")), None):
        return found
    raise SlipwayError("This Slipway was not installed, so no project could ask for it.", "Install it with pip.")


def origin_of(own: Distribution, extra: str | None) -> Origin:
    extras = f"[{extra}]" if extra else ""
    source: dict[str, Any] = json.loads(own.read_text("direct_url.json") or "{}")  # PEP 610; it holds no password.
    inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    if vcs := source.get("vcs_info"):
        url = source["url"].replace("file:///", "file://localhost/")  # Older pips refuse a git URL without a host.
        return Origin(f"slipway{extras} @ {vcs['vcs']}+{url}@{vcs['commit_id']}{inside}")
    if source.get("dir_info", {}).get("editable"):
        return Origin(f"slipway{extras} @ {source['url']}{inside}")
    # The file or folder that pip read may have changed or gone, and colleagues never had it.
    path = f"vendor/{file_name(own)}"
    return Origin(f"./{path}{extras}", {path: pack(own)})


def file_name(own: Distribution) -> str:
    return f"{own.name}-{own.version}-py3-none-any.whl"


def pack(own: Distribution) -> bytes:
    contents = {}
    for file in own.files or ():
        is_record = file.parent.suffix == ".dist-info" and file.name in _THE_INSTALLERS
        # Files outside site-packages are console scripts, which pip writes again.
        if not is_record and file.suffix != ".pyc" and ".." not in file.parts:
            try:
                contents[str(file)] = Path(file.locate()).read_bytes()
            except OSError as problem:
                cause = f"The installed Slipway cannot be copied: {file}: {problem.strerror}."
                raise SlipwayError(cause, "Install it again.") from None
    record, name = io.StringIO(), f"{own.name}-{own.version}.dist-info/RECORD"
    rows = [(path, f"sha256={_digest(data)}", len(data)) for path, data in contents.items()]
    csv.writer(record).writerows([*rows, (name, "", "")])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in (*sorted(contents.items()), (name, record.getvalue().encode())):
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)  # No date: reproducible.
    return packed.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
