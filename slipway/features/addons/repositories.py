"""Asks a repository from this machine whether it has a chart. Only a plain "no" counts: the admin host may see more."""

import http.client
import json
import re
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterable

import yaml

from slipway.errors import SlipwayError
from slipway.features.addons import sources
from slipway.features.addons.spec import Wanted

_SECONDS = 15
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_API_HOSTS = {"docker.io": "registry-1.docker.io"}


def require(wanted: Wanted) -> None:
    try:
        (_in_registry if wanted.repository.startswith("oci://") else _in_index)(wanted)
    except (OSError, http.client.HTTPException) as failure:
        cause = f"this machine gets no answer about the chart from {wanted.repository}: {failure}."
        raise SlipwayError(cause, "Check the address. The admin host will try it too.") from None


def _get(url: str, **headers: str) -> bytes | None:
    """None if there is no such thing."""
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "slipway", **headers})
        with urllib.request.urlopen(request, timeout=_SECONDS) as response:
            return bytes(response.read())
    except urllib.error.HTTPError as refusal:
        if refusal.code != 404:
            raise
        return None


def _plain(version: str) -> str:
    return version.removeprefix("v").partition("+")[0]


def _newest(versions: Iterable[str]) -> str:
    stable = [it for it in versions if re.fullmatch(r"[0-9]+(\.[0-9]+)+", _plain(it))]
    return max(stable, key=lambda it: [int(part) for part in _plain(it).split(".")], default="not a stable one")


def _in_index(wanted: Wanted) -> None:
    if (text := _get(f"{wanted.repository}/index.yaml")) is None:
        raise sources.no_repository(wanted, "it has no index.yaml.")
    try:
        entries = dict(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))["entries"])
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        raise sources.no_repository(wanted, "its index.yaml lists no charts.") from None
    if wanted.chart not in entries:
        raise sources.no_chart(wanted, ", ".join(sorted(entries)) if len(entries) <= 12 else "")
    versions = [it["version"] for it in entries[wanted.chart]]
    if _plain(wanted.version) not in map(_plain, versions):
        raise sources.no_version(wanted, _newest(versions))


def _in_registry(wanted: Wanted) -> None:
    host, _, name = f"{wanted.repository}/{wanted.chart}".removeprefix("oci://").partition("/")
    base, headers = f"https://{_API_HOSTS.get(host, host)}/v2/{name}", {"Accept": _MANIFEST}
    tag = wanted.version.replace("+", "_")
    try:
        found = _get(f"{base}/manifests/{tag}", **headers)
    except urllib.error.HTTPError as refusal:
        # Most registries want a token even from a stranger.
        asked = dict(re.findall(r'(\w+)="([^"]*)"', refusal.headers.get("WWW-Authenticate", "")))
        if refusal.code != 401 or not asked.get("realm", "").startswith("https://"):
            raise
        granted = json.loads(_get(f"{asked.pop('realm')}?{urllib.parse.urlencode(asked)}") or "{}")
        headers["Authorization"] = f"Bearer {granted.get('token') or granted.get('access_token')}"
        found = _get(f"{base}/manifests/{tag}", **headers)
    if found is not None:
        return
    if (listed := _get(f"{base}/tags/list?n=1000", **headers | {"Accept": "application/json"})) is None:
        raise sources.no_chart(wanted)
    tags = [it.replace("_", "+") for it in json.loads(listed).get("tags") or []]
    if _plain(wanted.version) not in map(_plain, tags):
        raise sources.no_version(wanted, _newest(tags))
