"""Where backups lie: under a prefix in S3, or in a directory that scripts/backup-directory.sh serves."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from . import BackupFailed


class Bucket:
    def __init__(self, client: Any, place: Mapping[str, Any]) -> None:
        self._client, self._prefix = client, place["prefix"]
        # If Slipway's bucket is deleted, anybody may take its name.
        self._bucket = {
            "Bucket": place["bucket"],
            **({"ExpectedBucketOwner": place["owner"]} if place["owner"] else {}),
        }

    def sizes(self) -> dict[str, int]:
        pages = self._client.get_paginator("list_objects_v2").paginate(**self._bucket, Prefix=self._prefix)
        return {it["Key"].removeprefix(self._prefix): it["Size"] for page in pages for it in page.get("Contents", [])}

    def put(self, name: str, source: Path) -> None:
        with source.open("rb") as body:
            self._client.put_object(**self._bucket, Key=self._prefix + name, Body=body)

    def get(self, name: str, target: Path) -> None:
        with target.open("wb") as file:
            shutil.copyfileobj(self._client.get_object(**self._bucket, Key=self._prefix + name)["Body"], file)

    def delete(self, name: str) -> None:
        self._client.delete_object(**self._bucket, Key=self._prefix + name)


def s3_client(place: Mapping[str, Any]) -> Any:
    """Without keys of its own, it acts as the instance's role."""
    import botocore.config
    import botocore.session

    session = botocore.session.get_session()
    if place["endpoint"]:  # Many other stores refuse the checksums that newer botocore sends after a body.
        session.set_config_variable("request_checksum_calculation", "when_required")
    return session.create_client(
        "s3",
        place["region"],
        endpoint_url=place["endpoint"] or None,
        aws_access_key_id=place["access_key"] or None,
        aws_secret_access_key=place["secret_key"] or None,
        config=botocore.config.Config(connect_timeout=10, retries={"mode": "standard", "max_attempts": 4}),
    )


def read_sizes(listing: str) -> dict[str, int]:
    return {name: int(size) for size, _, name in (line.partition(" ") for line in listing.splitlines())}


class Directory:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command

    def sizes(self) -> dict[str, int]:
        return read_sizes(self._ask("list"))

    def put(self, name: str, source: Path) -> None:
        self._ask(f"put {name} {source.stat().st_size}", source=source)

    def get(self, name: str, target: Path) -> None:
        with target.open("wb") as file:
            self._ask(f"get {name}", target=file)

    def delete(self, name: str) -> None:
        self._ask(f"delete {name}")

    def _ask(self, request: str, source: Path | None = None, target: IO[bytes] | None = None) -> str:
        with tempfile.TemporaryFile(dir=source.parent if source else None) as sent:
            sent.write(f"{request}\n".encode())
            if source:
                with source.open("rb") as file:
                    shutil.copyfileobj(file, sent)
            sent.seek(0)
            done = subprocess.run(self._command, stdin=sent, stdout=target or subprocess.PIPE, stderr=subprocess.PIPE)
        if done.returncode:
            cause = (
                f"the directory's host failed to {request.split()[0]}: {done.stderr.decode(errors='replace').strip()}"
            )
            raise BackupFailed(cause, "See that it has room, and that the control planes reach its SSH port.")
        return (done.stdout or b"").decode(errors="replace")


Store = Bucket | Directory
