"""The stack's config as it is now, for values that must not be stored with a step."""

import json
from collections.abc import Mapping
from functools import cache

from slipway.errors import SlipwayError
from slipway.runtime.state import ask_pulumi, read_state


@cache
def of_provider(stack: str, prefix: str) -> Mapping[str, str]:
    """What the last `up` gave to the cluster's provider, which a destroy gives it again."""
    state = read_state(stack, show_secrets=True)
    inputs = state.inputs(f"pulumi:providers:{prefix}", f"{state.cluster}-{prefix}")
    return {f"{prefix}:{key}": value for key, value in inputs.items()}


@cache
def decrypted(stack: str) -> Mapping[str, str]:
    result = ask_pulumi("config", "--json", "--show-secrets", f"--stack={stack}")
    if result.returncode:
        raise SlipwayError(
            f"The cloud's keys in the config of the stack {stack} cannot be decrypted: {result.stderr.strip()}",
            "Set PULUMI_CONFIG_PASSPHRASE if the stack has a passphrase, since a step cannot ask for it.",
        )
    return {key: entry.get("value", "") for key, entry in json.loads(result.stdout).items()}
