"""What makes Slipway's many short processes start and end sooner."""

import atexit
import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module


def tune_gc() -> None:
    """A cloud's SDK is thousands of classes that never die. By default the collector walks them often, and at exit.

    Only for Slipway's own processes: a Pulumi program's collector is its author's.
    """
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)


@contextmanager
def loading(modules: Sequence[str]) -> Iterator[None]:
    """Imports them beside the block, which must not use them. Whoever needs one that is missing reports that."""

    def load() -> None:
        with suppress(ImportError):
            for name in modules:
                # Pulumi's SDKs load a module when a name in it is asked for, but not for `__dict__` and its like.
                hasattr(import_module(name), "anything")

    thread = threading.Thread(target=load)
    thread.start()
    try:
        yield
    finally:
        thread.join()
