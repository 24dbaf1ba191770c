"""The program's run on a live stack of 300 hosts over one of 30. Each is a process of its own, under Pulumi's mocks."""

import json
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from slipway.runtime.startup import tune_gc
from tools.bench.figure import Figure
from tools.bench.programs import graph_of

_SIZES = (30, 300)
_ROOMY = {"version": "1.34", "podCidr": "10.244.0.0/15"}


def _settings(stack: str, hosts: int) -> dict[str, object]:
    if stack == "aws-dev":
        return {"kubernetes": _ROOMY, "pools": {"work": {"count": hosts - 5, "machine": "m6i.large"}}}
    roles = [["bastion", "admin", "load-balancer"], *[["control-plane"]] * 3, *[["worker"]] * (hosts - 4)]
    return {
        "kubernetes": _ROOMY,
        "hosts": {f"h{n}": {"address": f"10.1.{n // 200}.{n % 200 + 1}", "roles": it} for n, it in enumerate(roles)},
    }


def _run(stack: str, hosts: int, kept: Path) -> None:
    """The first run with a file leaves its state there, and the second previews against it."""
    tune_gc()
    if not kept.exists():
        kept.write_bytes(pickle.dumps(graph_of(stack, None, **_settings(stack, hosts)).as_state()))
        return
    graph_of(stack, pickle.loads(kept.read_bytes()), **_settings(stack, hosts))
    print(json.dumps([time.process_time(), _peak_mib()]))


def _peak_mib() -> float:
    """Not `ru_maxrss`, which starts at the parent's size."""
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(stack: str, hosts: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", __spec__.name, stack, str(hosts), f"{folder}/state"]
        subprocess.run(command, check=True)
        return list(json.loads(subprocess.check_output(command)))


def figures() -> Iterator[Figure]:
    for stack in ("aws-dev", "metal"):
        few, many = (_measure(stack, hosts) for hosts in _SIZES)
        for measure, unit, small, large in zip(("CPU time", "peak memory"), ("s", "MiB"), few, many, strict=True):
            name = f"preview at 300 hosts over 30, {measure}: {stack} ({large:.1f} {unit} / {small:.1f} {unit})"
            yield name, large / small, 10


if __name__ == "__main__":
    _run(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
