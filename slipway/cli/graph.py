"""slipway graph"""

import json
from collections.abc import Sequence

from slipway.config.model import Config
from slipway.config.stack_file import find_stack_file, read_stack_file
from slipway.diagnostics.graph import mermaid, order, topology
from slipway.errors import SlipwayError
from slipway.platforms.parse import parse
from slipway.runtime.state import Resource, ask_pulumi, read_state


def run_graph(stack: str, only: str | None) -> None:
    config = _config(stack)
    places = list(topology.lines(config))
    gates = [] if only == "topology" else list(order.gate_lines(_resources(stack), config.name))
    if only:
        print(mermaid.chart(gates or places))
    else:
        parts = {"gates": ("Order of gates", gates), "topology": ("Topology", places)}
        # Mermaid would turn a subgraph that no arrow leaves on its side.
        groups = (mermaid.group(key, title, ["direction TB", *lines]) for key, (title, lines) in parts.items())
        print(mermaid.chart(line for group in groups for line in group))


def _config(stack: str) -> Config:
    config = parse(read_stack_file(find_stack_file(stack))).config
    if config is None:
        raise SlipwayError("A stack whose config has errors has no graph.", "`slipway check -s STACK` lists them.")
    return config


def _resources(stack: str) -> Sequence[Resource]:
    """Those of the live stack, or if it is not whole, those that `up` would leave."""
    if (state := read_state(stack)).is_complete:
        return state.resources
    result = ask_pulumi("preview", "--json", "--show-sames", f"--stack={stack}")
    if result.returncode:
        cause = "The stack is not built, and the preview that would show its gates fails."
        raise SlipwayError(cause, "`pulumi preview -s STACK` says why. `--only topology` needs no preview.")
    return [Resource.parse(step["newState"]) for step in json.loads(result.stdout)["steps"] if step.get("newState")]
