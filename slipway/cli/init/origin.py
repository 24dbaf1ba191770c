"""How a project asks for this very Slipway. A bare `slipway` would get whatever an index has under that name."""

import json
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from typing import Any

from slipway.cli.init import wheel
from slipway.errors import SlipwayError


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
    path = f"vendor/{wheel.file_name(own)}"
    return Origin(f"./{path}{extras}", {path: wheel.pack(own)})
