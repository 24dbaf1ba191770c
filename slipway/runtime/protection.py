"""What makes `protect` stop a destroy. Newer engines go on past a protected resource, but none past a failed step."""

from slipway.errors import SlipwayError
from slipway.payload import Payload
from slipway.runtime.deletion import Deletion
from slipway.runtime.report import Report
from slipway.runtime.state import StackRecord
from slipway.runtime.step import step

STEP = "protection"


class Protected(Payload):
    cluster: str


@step("delete")
def refuse_destroy(request: Protected, report: Report) -> None:
    """It asks state, so that both `protect: false` and `pulumi state unprotect --all` lift the refusal."""
    state = Deletion(report.workspace.stack, refuse_destroy.verb, f"{request.cluster}-{STEP}").state()
    if any(it.protect and it.name == f"{request.cluster}-{StackRecord.resource}" for it in state.resources):
        raise SlipwayError(
            f"The cluster {request.cluster} is protected, so it was not destroyed.",
            "To destroy it, set `slipway:protect: false` and run `pulumi up -s STACK` first. "
            "If `up` cannot finish, run `pulumi state unprotect --all -s STACK` instead.",
        )
