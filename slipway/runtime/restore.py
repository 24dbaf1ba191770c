"""How `slipway restore` tells its own `pulumi up` what to restore: in the environment, so that no other run restores."""

import os

from slipway.payload import Payload, Secret

VARIABLE = "SLIPWAY_RESTORE"


class RestoreRequest(Payload):
    id: str
    file: str
    identities: Secret
    again: str = "slipway restore -s STACK"  # The command for another try. State keeps it, so it names no local path.


def requested_restore() -> RestoreRequest | None:
    """For entry points only, which hand it down."""
    return RestoreRequest.model_validate_json(text) if (text := os.environ.get(VARIABLE)) else None
