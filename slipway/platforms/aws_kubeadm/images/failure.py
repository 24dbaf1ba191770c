"""How a build ends when it fails or is interrupted: its logs are saved, and its clean-up still runs."""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from slipway.errors import SlipwayError
from slipway.gates import bundle, evidence
from slipway.hosts import SshHost
from slipway.kubernetes.stored import Stored
from slipway.runtime.redaction import redact
from slipway.runtime.workspace import Workspace

_GATHER_SECONDS = 30
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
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


@contextmanager
def finally_uninterrupted(clean_up: Callable[[], None]) -> Iterator[None]:
    """The first signal raises KeyboardInterrupt in the block. Any other, or one during `clean_up`, is ignored."""
    armed = True

    def interrupt(_: int, __: FrameType | None) -> None:
        nonlocal armed
        if armed:
            armed = False
            raise KeyboardInterrupt

    # One that is ignored, as under nohup, stays so.
    before = {it: signal.signal(it, interrupt) for it in _SIGNALS if signal.getsignal(it) != signal.SIG_IGN}
    try:
        yield
    finally:
        armed = False
        try:
            clean_up()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
