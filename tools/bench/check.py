"""`slipway check`, offline. Each run is a new process."""

import statistics
import subprocess
import time

from tools.rehearsal.stage import BIN, CHECKOUT

_RUNS = 9


def _seconds():
    started = time.perf_counter()
    subprocess.run([BIN / "slipway", "check", "-s", "prod"], cwd=CHECKOUT, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def figures():
    yield "slipway check, seconds", statistics.median(_seconds() for _ in range(_RUNS)), 1
