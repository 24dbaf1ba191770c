"""A bucket's objects, with their versions and delete markers."""

import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from xml.sax.saxutils import escape

from localcloud.aws.bucket_calls import BucketCall, Refused, document, element
from localcloud.model import Response

_NULL = "null"


@dataclass(frozen=True)
class Version:
    id: str
    content: bytes | None  # None for a delete marker.
    metadata: dict[str, str]
    written: datetime = field(default_factory=lambda: datetime.now(UTC))


class Objects:
    def __init__(self) -> None:
        self.versions: dict[str, list[Version]] = {}  # The oldest first.
        self.versioning = ""  # Enabled or Suspended, once it has been set.

    @property
    def current(self) -> dict[str, Version]:
        return {key: found[-1] for key, found in sorted(self.versions.items()) if found[-1].content is not None}

    def answer(self, call: BucketCall) -> Response:
        wanted = call.query.get("versionId")
        if call.method == "DELETE":
            self.delete(call.key, wanted)
            return Response(204)
        if call.method == "PUT":
            if call.headers.get("if-none-match") == "*" and call.key in self.current:
                message = "At least one of the pre-conditions you specified did not hold"
                raise Refused(412, "PreconditionFailed", message)
            metadata = {name: value for name, value in call.headers.items() if name.startswith("x-amz-meta-")}
            self._add(call.key, call.body, metadata)
        version = next((it for it in reversed(self.versions.get(call.key, [])) if wanted in (None, it.id)), None)
        if wanted and version is None:
            raise Refused(404, "NoSuchVersion", "The specified version does not exist.")
        if version is None or version.content is None:
            if wanted:
                raise Refused(405, "MethodNotAllowed", "The specified method is not allowed against this resource.")
            raise Refused(404, "NoSuchKey", "The specified key does not exist.")
        etag = f'"{hashlib.md5(version.content, usedforsecurity=False).hexdigest()}"'
        headers = {"ETag": etag, "x-amz-server-side-encryption": "AES256"}
        headers |= {"x-amz-version-id": version.id} if self.versioning else {}
        if call.method == "PUT":
            return Response(200, headers=headers)
        modified = {"Last-Modified": format_datetime(version.written, usegmt=True)}
        return Response(200, version.content, headers | version.metadata | modified)

    def delete(self, key: str, version_id: str | None) -> None:
        if self.versioning and not version_id:
            self._add(key, None, {})
        elif left := [it for it in self.versions.pop(key, []) if it.id != (version_id or _NULL)]:
            self.versions[key] = left

    def listing(self, call: BucketCall) -> bytes:
        with_history, rows = "versions" in call.query, []
        shown = self.versions if with_history else {key: [it] for key, it in self.current.items()}
        for key in sorted(it for it in shown if it.startswith(call.query.get("prefix", ""))):
            for age, it in enumerate(reversed(shown[key])):
                kind = "Contents" if not with_history else "DeleteMarker" if it.content is None else "Version"
                fields: dict[str, object] = {} if it.content is None else {"Size": len(it.content)}
                fields |= {"VersionId": it.id, "IsLatest": str(not age).lower()} if with_history else {}
                rows.append(element(kind, Key=key, LastModified=f"{it.written:%FT%TZ}", **fields))
        head = f"<Name>{escape(call.bucket)}</Name><IsTruncated>false</IsTruncated><KeyCount>{len(rows)}</KeyCount>"
        return document("ListVersionsResult" if with_history else "ListBucketResult", head + "".join(rows))

    def _add(self, key: str, content: bytes | None, metadata: dict[str, str]) -> None:
        """Unless versioning is enabled, it takes the place of the null version."""
        new = Version(secrets.token_hex(16) if self.versioning == "Enabled" else _NULL, content, metadata)
        self.versions[key] = [*(it for it in self.versions.get(key, []) if it.id != new.id), new]
