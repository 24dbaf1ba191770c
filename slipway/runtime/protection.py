"""What makes `protect` stop a destroy. Newer engines go on past a protected resource, but none past a failed step."""

from slipway.errors import SlipwayError
from slipway.payload import Payload
from slipway.runtime import workspace
from slipway.runtime.deletion import Deletion
from slipway.runtime.state import STACK_RECORD

VERB = "refuse-destroy"
STEP = "protection"


class Protected(Payload):
    cluster: str

    def refuse_destroy(self) -> None:
        """It asks state, so that both `protect: false` and `pulumi state unprotect --all` lift the refusal."""
        state = Deletion(workspace.stack(), VERB, f"{self.cluster}-{STEP}").state()
        if any(it.protect and it.name == f"{self.cluster}-{STACK_RECORD}" for it in state.resources):
            raise SlipwayError(
                f"The cluster {self.cluster} is protected, so it was not destroyed.",
                "To destroy it, set `slipway:protect: false` and run `pulumi up -s STACK` first. "
                "If `up` cannot finish, run `pulumi state unprotect --all -s STACK` instead.",
            )
