"""The stack's config as it is now, for values that must not be stored with a step."""

import json
import os
from collections.abc import Mapping
from functools import cache

from slipway.errors import SlipwayError
from slipway.state import ask_pulumi


def of_this_run() -> Mapping[str, str] | None:
    """Pulumi gives it to the program and to plugins, decrypted, at destroy too. None outside a run."""
    return json.loads(text) if (text := os.environ.get("PULUMI_CONFIG")) else None


@cache
def decrypted(stack: str) -> Mapping[str, str]:
    result = ask_pulumi("config", "--json", "--show-secrets", f"--stack={stack}")
    if result.returncode:
        raise SlipwayError(
            f"The cloud's keys in the config of the stack {stack} cannot be decrypted: {result.stderr.strip()}",
            "Check `pulumi login`, and set PULUMI_CONFIG_PASSPHRASE if the stack has a passphrase.",
        )
    return {key: entry.get("value", "") for key, entry in json.loads(result.stdout).items()}
