"""The report of a build that failed. Its machine is about to go, so the logs are saved first."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from slipway.errors import SlipwayError
from slipway.gates import bundle, evidence
from slipway.hosts import SshHost
from slipway.kubernetes.stored import Stored
from slipway.runtime.redaction import redact
from slipway.runtime.workspace import Workspace

_GATHER_SECONDS = 30
_OF_A_STACK = re.compile(r"pulumi|slipway ssh|^Start it|restart", re.IGNORECASE)


@contextmanager
def with_evidence(host: SshHost, workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except SlipwayError as failure:
        stored, fix = Stored([host]), for_a_build(failure.fix)
        with suppress(SlipwayError):
            collected = evidence.collect({}, [host], _GATHER_SECONDS)
            saved = bundle.save(workspace, collected, headline=failure.cause, secrets=stored.secrets)
            fix += f"\nEvidence: {saved.path}"
        raise SlipwayError(redact(failure.cause, stored.secrets), fix) from None


def for_a_build(fix: str) -> str:
    """The gates' advice, less what holds only for a host that Pulumi made and that is still there."""
    kept = [sentence for sentence in re.split(r"(?<=\.)\s+", fix) if not _OF_A_STACK.search(sentence)]
    return " ".join([*kept, "Then build again." if kept else "Remove the cause, and build again."])
