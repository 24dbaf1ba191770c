"""Ignition's first stage: from user data to a whole config, fetched by the machine's own network and role."""

import gzip
import hashlib
import itertools
import json
import ssl
import subprocess
import threading
from base64 import b64decode
from collections.abc import Callable, Mapping
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, unquote_to_bytes, urlsplit
from urllib.request import Request, urlopen

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from localcloud.model import MachineSpec
from localcloud.net import namespaces
from localcloud.okd import ignition
from localcloud.okd.release import Json
from localcloud.toolchain import openshift

_LONGEST_BACKOFF = 5.0
_TIMEOUT = 10


class Failed(Exception):
    """Ignition gives up, and the machine stays in emergency mode."""


class Fetcher:
    def __init__(self, spec: MachineSpec, ca: Path, say: Callable[[str], None], stopped: threading.Event) -> None:
        self._spec, self._say, self._stopped = spec, say, stopped
        self._trust = ssl.create_default_context(cafile=ca)

    def config(self, text: bytes) -> Json:
        text = gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text
        if not text.strip():
            return ignition.merged({}, {})
        check = subprocess.run([openshift.ignition_validator(), "-"], input=text, capture_output=True)
        if check.returncode != 0:
            raise Failed(f"config is not valid: {' '.join((check.stdout + check.stderr).decode().split())}")
        config: Json = json.loads(text)
        section = config["ignition"]
        for authority in section.get("security", {}).get("tls", {}).get("certificateAuthorities", []):
            self._trust.load_verify_locations(cadata=self.resource(authority).decode())
        if (replacement := section.get("config", {}).get("replace") or {}).get("source"):
            return self.config(self.resource(replacement))
        config = ignition.merged({}, config)
        for child in section.get("config", {}).get("merge", []):
            config = ignition.merged(config, self.config(self.resource(child)))
        return config

    def resource(self, resource: Json) -> bytes:
        source = resource.get("source") or "data:,"
        if source.startswith("data:"):
            kind, _, text = source.partition(",")
            data = b64decode(unquote_to_bytes(text)) if kind.endswith(";base64") else unquote_to_bytes(text)
        else:
            data = self._patiently(source)
        data = gzip.decompress(data) if resource.get("compression") == "gzip" else data
        function, _, digest = (resource.get("verification", {}).get("hash") or "").partition("-")
        if function and hashlib.new(function, data).hexdigest() != digest:
            raise Failed(f"hash verification failed (expected {digest})")
        return data

    def _patiently(self, url: str) -> bytes:
        """It tries for ever, unless the server answers with a refusal."""
        if urlsplit(url).scheme not in ("http", "https", "s3"):
            raise Failed(f"localcloud does not emulate the scheme of {url}")
        for attempt in itertools.count(1):
            self._say(f"GET {url}: attempt #{attempt}")
            try:
                data = self._from_s3(url) if url.startswith("s3:") else self._send(url, {})
            except HTTPError as error:
                self._say(f"GET result: {error.reason}")
                if error.code < 500:
                    raise Failed(f"failed to fetch {url}: {error.code} {error.read().decode()[:400]}") from None
            except (OSError, HTTPException) as error:
                self._say(f'GET error: Get "{url}": {_in_words_of_go(getattr(error, "reason", error))}')
            else:
                self._say("GET result: OK")
                return data
            if self._stopped.wait(min(0.2 * 2 ** min(attempt, 5), _LONGEST_BACKOFF)):
                break
        raise Failed("the machine lost its power")

    def _from_s3(self, url: str) -> bytes:
        base = f"{self._spec.environment['AWS_EC2_METADATA_SERVICE_ENDPOINT']}/latest"
        token = self._send(f"{base}/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"}, "PUT").decode()

        def metadata(path: str) -> str:
            return self._send(f"{base}/meta-data/{path}", {"X-aws-ec2-metadata-token": token}).decode()

        region, place = metadata("placement/region"), urlsplit(url)
        request = AWSRequest("GET", f"https://s3.{region}.amazonaws.com/{place.netloc}{quote(place.path)}")
        try:
            key = json.loads(metadata(f"iam/security-credentials/{metadata('iam/security-credentials/')}"))
            S3SigV4Auth(Credentials(key["AccessKeyId"], key["SecretAccessKey"], key["Token"]), "s3", region).add_auth(
                request
            )
        except (HTTPError, KeyError):
            self._say("the instance has no role, so the request is anonymous")
        return self._send(str(request.url), dict(request.headers))

    def _send(self, url: str, headers: Mapping[str, str], method: str = "GET") -> bytes:
        request = Request(url, headers=dict(headers), method=method)
        with (
            namespaces.inside(self._spec.port.netns),
            urlopen(request, timeout=_TIMEOUT, context=self._trust) as answer,
        ):
            return bytes(answer.read())


def _in_words_of_go(error: object) -> str:
    causes = {
        "CERTIFICATE_VERIFY_FAILED": "tls: failed to verify certificate: x509: certificate signed by unknown authority",
        "Name or service": "dial tcp: lookup: no such host",
        "No address associated": "dial tcp: lookup: no such host",
        "timed out": "dial tcp: i/o timeout",
        "refused": "dial tcp: connect: connection refused",
    }
    return next((words for sign, words in causes.items() if sign in str(error)), str(error))
