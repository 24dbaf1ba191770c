"""What a bundle holds of an OKD cluster, beside what every platform's does."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from slipway.aws import tags
from slipway.aws.api import Api
from slipway.aws.machines import console_of
from slipway.diagnostics.evidence.sources import Files, parts_of
from slipway.hosts import SshHost
from slipway.platforms.aws_okd import instances, units
from slipway.platforms.aws_okd.spec import Bootstrap
from slipway.scripts import Script, lines

_MOST_CONSOLES = 12
_SECONDS = 60


def sources(stored: Mapping[str, Any]) -> dict[str, Callable[[], Files]]:
    bootstrap = Bootstrap.model_validate(stored)
    api = cache(partial(Api, bootstrap.bucket.settings))  # Each takes seconds to load, and a bundle has few.
    return {
        "the bootstrap machine": lambda: _journals(_running(api(), bootstrap)),
        "the operators": partial(parts_of, bootstrap.admin, Script("okd-gather", _SECONDS), "cluster"),
        "the nodes' consoles": lambda: _consoles(api(), bootstrap.infra_id),
    }


def bootstrap_host(stored: Mapping[str, Any]) -> SshHost | None:
    bootstrap = Bootstrap.model_validate(stored)
    return _running(Api(bootstrap.bucket.settings), bootstrap)


def _running(api: Api, bootstrap: Bootstrap) -> SshHost | None:
    found = instances.tagged(api, bootstrap.infra_id)
    running = (it for it in found if instances.is_bootstrap(it) and it["State"]["Name"] == "running")
    return next((units.host_of(bootstrap, it) for it in running), None)


def _journals(host: SshHost | None) -> Files:
    script = Script("okd-units", _SECONDS, as_root=True)
    return parts_of(host, script, "hosts/bootstrap", lines("logs", *units.UNITS)) if host else {}


def _consoles(api: Api, infra_id: str) -> Files:
    """Of the newest machines, which are the ones that may have failed to join."""
    files = {}
    for it in sorted(instances.tagged(api, infra_id), key=lambda it: it["LaunchTime"])[-_MOST_CONSOLES:]:
        name = re.sub(r"[^\w-]", "-", tags.of(it).get("Name") or str(it["InstanceId"]))
        files[f"consoles/{name}.log"] = console_of(api, it["InstanceId"])
    return files
