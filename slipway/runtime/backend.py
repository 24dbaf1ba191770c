"""What Pulumi's CLI knows beside state: the backend, its stacks, and config that must not be stored with a step."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from slipway.errors import SlipwayError
from slipway.runtime.state import ask_pulumi, read_state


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


@cache
def provider_config(stack: str, prefix: str) -> Mapping[str, str]:
    """What the last `up` gave to the cluster's provider, which a destroy gives it again."""
    state = read_state(stack, show_secrets=True)
    inputs = state.inputs(f"pulumi:providers:{prefix}", f"{state.cluster}-{prefix}")
    return {f"{prefix}:{key}": value for key, value in inputs.items()}


@cache
def decrypted_config(stack: str) -> Mapping[str, str]:
    result = ask_pulumi("config", "--json", "--show-secrets", f"--stack={stack}")
    if result.returncode:
        raise SlipwayError(
            f"The cloud's keys in the config of the stack {stack} cannot be decrypted: {result.stderr.strip()}",
            "Set PULUMI_CONFIG_PASSPHRASE if the stack has a passphrase, since a step cannot ask for it.",
        )
    return {key: entry.get("value", "") for key, entry in json.loads(result.stdout).items()}
