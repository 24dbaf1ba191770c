"""From a gate's start to its report of a fault. One that may heal waits for its deadline, and has no target."""

from collections.abc import Iterator

from tools.bench.figure import Figure
from tools.rehearsal import gate_faults
from tools.rehearsal.stage import staged

_SCENARIOS = (
    ("aws-dev", gate_faults.on_aws),
    ("aws-dev", gate_faults.behind_the_load_balancer),
    ("dev", gate_faults.on_oke),
)


def figures() -> Iterator[Figure]:
    for stack, scenario in _SCENARIOS:
        with staged(stack) as stage:
            for it in scenario(stage):
                yield f"gate fault: {it.fault.name}, seconds to report", it.seconds, None if it.fault.may_heal else 60
