"""The step that makes one of the stack's SSH keys."""

from slipway import keys
from slipway.payload import Payload
from slipway.runtime.report import Report
from slipway.runtime.step import step


@step()
def make_key(_: Payload, report: Report) -> str:
    return keys.generate().model_dump_json()
