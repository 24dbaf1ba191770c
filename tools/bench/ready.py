"""Time to ready over its floor, modelled. `python -m tools.bench.ready [STACK...]` prints the critical paths."""

import sys
from collections.abc import Iterator

from tools.bench.figure import Figure
from tools.bench.floors import floor
from tools.bench.model import Model
from tools.bench.programs import STACKS, config_of, graph_of


def figures() -> Iterator[Figure]:
    for stack in STACKS:
        seconds, least = Model(graph_of(stack)).seconds, floor(config_of(stack))
        yield f"time to ready over its floor, modelled: {stack} ({seconds:.0f} s / {least} s)", seconds / least, 1.1


if __name__ == "__main__":
    for stack in sys.argv[1:] or STACKS:
        model = Model(graph_of(stack))
        print(f"\n{stack}: {model.seconds:.0f} s modelled, over a floor of {floor(config_of(stack))} s")
        for node in model.path():
            print(f"{model.ends[node]:8.1f}  {node.name}  {node.type.rpartition(':')[2]}")
