"""Whether a repository has a chart, and which setting is wrong if not.

From the operator's machine only a plain "no" counts, since the admin host may see more.
"""

import http.client
import json
import re
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterable

import yaml

from slipway.errors import SettingError, SlipwayError
from slipway.features.addons import helm
from slipway.features.addons.spec import Wanted
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.hosts import SshHost

_SECONDS = 15
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_API_HOSTS = {"docker.io": "registry-1.docker.io"}
_PASSING = re.compile(r"dial tcp|timeout|deadline exceeded|connection re|EOF|tls: |x509: |\b(429|50[0-4]) [A-Z]|code 5")
_NO_CHART = re.compile(r'chart "[^"]+" (version "[^"]+" )?not found in')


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
        raise no_repository(wanted, "it has no index.yaml.")
    try:
        entries = dict(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))["entries"])
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        raise no_repository(wanted, "its index.yaml lists no charts.") from None
    if wanted.chart not in entries:
        raise no_chart(wanted, ", ".join(sorted(entries)) if len(entries) <= 12 else "")
    versions = [it["version"] for it in entries[wanted.chart]]
    if _plain(wanted.version) not in map(_plain, versions):
        raise no_version(wanted, _newest(versions))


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
        raise no_chart(wanted)
    tags = [it.replace("_", "+") for it in json.loads(listed).get("tags") or []]
    if _plain(wanted.version) not in map(_plain, tags):
        raise no_version(wanted, _newest(tags))


def no_repository(wanted: Wanted, said: str) -> SettingError:
    cause = f"{wanted.repository} is not a chart repository: {said}"
    fix = "Use the address that the chart's instructions give to `helm repo add`. It has an index.yaml under it."
    return SettingError(f"{wanted.path}.repository", cause, fix)


def no_chart(wanted: Wanted, others: str = "") -> SettingError:
    cause = f"{wanted.repository} has no chart {wanted.chart} that it shares without a login."
    fix = (
        f"Use one of: {others}." if others else "Correct `chart`, which defaults to the add-on's name, or `repository`."
    )
    return SettingError(f"{wanted.path}.chart", cause, fix)


def no_version(wanted: Wanted, newest: str) -> SettingError:
    cause = f"{wanted.repository} has the chart {wanted.chart}, but not its version {wanted.version}."
    fix = f"Use the chart's version, which may differ from its application's. The newest is {newest}."
    return SettingError(f"{wanted.path}.version", cause, fix)


def look(admin: SshHost, wanted: Wanted) -> Observation:
    exact = helm.run(admin, "show", "chart", *wanted.reference, f"--version={wanted.version}")
    if not exact.status:
        return Ready(f"{wanted.chart} {wanted.version} is in its repository")
    # Helm's words are the same for a chart that is missing and for a version that is.
    said = helm.complaint(exact)
    if _PASSING.search(said) or exact.status == 124:
        # Without the numbers of ports, so that the same fault reads the same each time.
        saw = f"the admin host cannot reach {wanted.repository}: {re.sub(r':[0-9]{4,5}', '', said)}"
        return NotYet(saw, f"Correct {wanted.path}.repository, or let the admin host reach it.", 2 * HOPELESS, "route")
    newest = re.search(r"(?m)^version: (\S+)", helm.run(admin, "show", "chart", *wanted.reference).stdout)
    if newest:
        raise no_version(wanted, newest[1])
    if _NO_CHART.search(said) or wanted.repository.startswith("oci://"):
        raise no_chart(wanted)
    raise no_repository(wanted, said.rpartition("cannot be reached: ")[2])
