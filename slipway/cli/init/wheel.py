"""An installed package, packed into a wheel again."""

import base64
import csv
import hashlib
import io
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

from slipway.errors import SlipwayError

_THE_INSTALLERS = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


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
