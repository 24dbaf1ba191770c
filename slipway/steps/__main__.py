"""python -m slipway.steps VERB, with versioned JSON on stdin."""

import json
import sys
from typing import Any

from pydantic import ValidationError

from slipway.errors import SlipwayError
from slipway.runtime import extras, workspace
from slipway.runtime.deletion import Deletion
from slipway.runtime.report import report
from slipway.runtime.startup import hurry
from slipway.runtime.steps import VERBS
from slipway.steps import INPUT_VERSION

_AT_DESTROY = ("-guard", "-workload-cleanup", "-sweep", "reset-host", "backup-stop", "backup-kept")
_UPGRADE = "Use the release of Slipway that last ran `pulumi up` on this stack, or a later one."


def _run(verb: str, stdin: str) -> None:
    try:
        envelope = json.loads(stdin)
        version, data = envelope["version"], envelope["input"]
    except (ValueError, KeyError, TypeError):
        raise SlipwayError("A step needs its JSON input on stdin.", "Steps are run by Pulumi, not by hand.") from None
    workspace.use(str(envelope.get("stack", workspace.stack())))
    if verb not in VERBS or version != INPUT_VERSION:
        raise SlipwayError(f"This release has no step {verb!r} of version {version}.", _UPGRADE)
    at_destroy = "step" in envelope or verb.endswith(_AT_DESTROY)
    try:
        if at_destroy and _was_replaced(verb, envelope):
            report("This step was replaced, not removed, so it leaves the cluster as it is.")
        else:
            VERBS[verb](data)
    except ValidationError as failure:
        raise SlipwayError(f"The step {verb} cannot read its input: {failure}", _UPGRADE) from None
    except SlipwayError as failure:
        if at_destroy:
            raise
        from slipway.diagnostics.evidence import failure as evidence

        sys.exit(workspace.named(f"\n{evidence.report(failure, data)}"))


def _was_replaced(verb: str, envelope: dict[str, Any]) -> bool:
    if verb.endswith("-guard") or "stack" not in envelope:  # A guard changes nothing.
        return False
    # The first release stored no step's name, and had several steps only of this verb.
    unnamed = f"-host-{envelope['input']['host']['name']}-reset" if verb == "reset-host" else ""
    deletion = Deletion(envelope["stack"], verb, envelope.get("step", unnamed))
    return deletion.is_of_replaced_step(deletion.state())


def main() -> None:
    hurry()
    try:
        with extras.explained():
            _run(" ".join(sys.argv[1:]), sys.stdin.read())
    except SlipwayError as failure:
        sys.exit(workspace.named(f"\n{failure}"))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command again to go on.")


if __name__ == "__main__":
    main()
