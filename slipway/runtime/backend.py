"""The backend that holds the stacks' state."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from slipway.runtime.state import ask_pulumi


def backend_url() -> str:
    return str((_ask("whoami") or {}).get("url", ""))


def backend_folder(url: str) -> Path | None:
    return Path(url.removeprefix("file://").partition("?")[0]).expanduser() if url.startswith("file://") else None


def stacks() -> list[dict[str, Any]]:
    """Those of this project."""
    return list(_ask("stack", "ls") or ())


def _ask(*arguments: str) -> Any:
    with suppress(ValueError):
        return json.loads(ask_pulumi(*arguments, "--json").stdout)
    return None
