"""`slipway check`, offline. Each run is a new process."""

import statistics
import subprocess
import time
from collections.abc import Iterator

from tools.bench.figure import Figure
from tools.rehearsal.stage import BIN, CHECKOUT

_RUNS = 9


def _seconds() -> float:
    started = time.perf_counter()
    subprocess.run([BIN / "slipway", "check", "-s", "prod"], cwd=CHECKOUT, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def figures() -> Iterator[Figure]:
    yield "slipway check, seconds", statistics.median(_seconds() for _ in range(_RUNS)), 1
