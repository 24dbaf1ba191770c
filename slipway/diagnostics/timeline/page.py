"""A timeline as one HTML page, with no script and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

from slipway.diagnostics.timeline.spans import Step, Timeline, clock

_PAGE = Path(__file__).with_suffix(".tpl")
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_MOST_TICKS = 8


def render(stack: str, timeline: Timeline) -> str:
    total = timeline.seconds

    def rows(steps: Sequence[Step]) -> str:
        return "\n".join(_row(it.name, it.kind, it.end - it.start, [it], total) for it in steps)

    stages = (_row(it.name, str(len(it.steps)), it.busy_seconds, it.steps, total) for it in timeline.stages)
    failures = (f"<p class=failure>{escape(it.name)}: {escape(it.failure)}</p>" for it in timeline.steps if it.failure)
    return Template(_PAGE.read_text()).substitute(
        stack=escape(stack),
        summary=escape(timeline.summary.replace("`", "")),
        failures="\n".join(failures),
        axis=_axis(total),
        stages="\n".join(stages),
        path=rows(timeline.critical_path),
        steps=rows(timeline.steps),
    )


def _axis(total: float) -> str:
    gap = next((it for it in _TICK_SECONDS if total / it <= _MOST_TICKS), int(total // _MOST_TICKS))
    ticks = range(0, int(total * 0.96) + 1, gap)  # A label at the very end would not fit.
    return "".join(f'<span style="left:{at / total:.2%}">{clock(at).removesuffix("00s")}</span>' for at in ticks)


def _row(name: str, detail: str, seconds: float, steps: Sequence[Step], total: float) -> str:
    bars = "".join(_bar(step, total) for step in sorted(steps, key=lambda it: (bool(it.failure), it.critical)))
    cells = f"<td>{escape(detail)}</td><td class=time>{clock(seconds)}</td><td class=bars>{bars}</td>"
    return f"<tr><th scope=row>{escape(name)}</th>{cells}</tr>"


def _bar(step: Step, total: float) -> str:
    style = "failed" if step.failure else "critical" if step.critical else "beside"
    place = f"left:{step.start / total:.2%};width:{(step.end - step.start) / total:.2%}"
    title = escape(f"{step.name} ({step.kind}): {clock(step.start)} to {clock(step.end)}")
    return f'<i class={style} style="{place}" title="{title}"></i>'
