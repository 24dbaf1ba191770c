"""Lets a signal end a build's work, but not its clean-up."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
