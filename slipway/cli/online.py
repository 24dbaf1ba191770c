"""slipway check --online: the preflight that `pulumi up` would run, and the rest of it too."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from slipway.config.problems import Problem, warning
from slipway.config.stack_file import find_stack_file, read_stack_file
from slipway.errors import SlipwayError
from slipway.platforms.parse import Parsed, parse
from slipway.platforms.preflight import examine
from slipway.preflight.checks import Request
from slipway.runtime import backend
from slipway.runtime.state import State, read_state


def decrypted(keys: Mapping[str, Any], stack: str | None) -> dict[str, Any]:
    """With the provider's secret keys in plain, since other credentials would be checked without them."""
    locked = [key for key, value in keys.items() if isinstance(value, dict) and set(value) == {"secure"}]
    if not (locked := [key for key in locked if not key.startswith("slipway:")]):
        return dict(keys)
    if stack:
        with suppress(SlipwayError):
            return {**keys, **{key: backend.decrypted_config(stack)[key] for key in locked}}
    raise SlipwayError(
        f"{', '.join(locked)} cannot be decrypted, and the cloud must be asked with the stack's own credentials.",
        "Name the stack with -s, and set PULUMI_CONFIG_PASSPHRASE if it has a passphrase.",
    )


def parse_stack(stack: str) -> Parsed:
    return parse(decrypted(read_stack_file(find_stack_file(stack)), stack))


def preflight(parsed: Parsed, stack: str | None) -> Sequence[Problem]:
    assert parsed.config is not None
    state, problems = state_or_new(stack) if stack else (State(), [])
    return [*problems, *examine(Request(parsed.config, parsed.provider, state, "check")).problems]


def state_or_new(stack: str) -> tuple[State, list[Problem]]:
    try:
        return _state(stack), []
    except SlipwayError as failure:
        if "no stack named" in failure.cause:
            return State(), []
        message = f"the stack is checked as if it were new. {failure.cause}"
        return State(), [warning("state", "config", message, failure.fix)]


def _state(stack: str) -> State:
    with suppress(SlipwayError):  # Only the look at machines that the stack already holds needs its key.
        return read_state(stack, show_secrets=True)
    return read_state(stack)
