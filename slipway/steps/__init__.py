"""The entry points that Pulumi state calls.

Old states run their stored commands against new code. So a verb, a probe's kind and each version of the input are kept
for ever, and a verb imports only what it needs.
"""

import json

from slipway.payload import Payload

INPUT_VERSION = 1


def command(verb: str, python: str) -> str:
    return f"exec {python} -m slipway.steps {verb}"


def stdin(payload: Payload, stack: str = "", step: str = "") -> str:
    """`step` is the name of one that runs at destroy, by which it finds itself in state."""
    # Leaving defaults out means that a field added later changes no stored input.
    envelope = {"version": INPUT_VERSION, "input": payload.model_dump(mode="json", exclude_defaults=True)}
    return json.dumps(envelope | {key: value for key, value in (("stack", stack), ("step", step)) if value})
