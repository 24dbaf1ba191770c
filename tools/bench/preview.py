"""A no-change preview over that of a bare program, on the same stack in the same world."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.bench.figure import Figure
from tools.rehearsal.stage import Stage, staged

_PAIRS = 5
_TIMED = Path(__file__).with_name("timed.py")


def _seconds(stage: Stage, project: Path) -> list[float]:
    """By the clock, and of CPU. That nothing changes also proves that both register the same resources."""
    preview = ["pulumi", "preview", "--expect-no-changes", "--non-interactive", "--stack", stage.stack]
    return [float(it) for it in stage.run(sys.executable, _TIMED, project, *preview).stdout.split()[-2:]]


def compare(stage: Stage, pairs: int = _PAIRS) -> Iterator[Figure]:
    """For a stack that is up. The two take turns, so that both meet the same load."""
    shutil.rmtree(stage.folder / "bare", ignore_errors=True)
    bare = stage.copy_project(stage.project, "bare")
    shutil.copy(Path(__file__).with_name("bare.py"), bare / "__main__.py")
    (bare / "state.json").write_text(stage.export())
    runs = [(_seconds(stage, stage.project), _seconds(stage, bare)) for _ in range(pairs)]
    for index, measure in enumerate(("by the clock", "in CPU time")):
        ours, theirs = (statistics.median(pair[side][index] for pair in runs) for side in (0, 1))
        name = f"no-change preview over a bare program, {measure}: {stage.stack} ({ours:.1f} s / {theirs:.1f} s)"
        yield name, ours / theirs, 1.3


def figures() -> Iterator[Figure]:
    for stack in ("dev", "aws-dev"):
        with staged(stack) as stage:
            stage.up("--skip-preview")
            yield from compare(stage)
