"""A live aws-kubeadm stack under Pulumi's mocks, and the graphs of changes to it."""

import json
from functools import cache
from unittest.mock import patch

from slipway.runtime.state import Resource, State
from slipway.runtime.step import receipt
from tests.support import graph
from tests.support.aws import PLANE, POOL, keys, offline
from tests.support.aws_kubeadm import Mocks

LIVE = {"kubernetes": {"version": "1.33"}, "pools": {"work": POOL, "gone": POOL | {"count": 1}}}
EVERYTHING = {"controlPlane": PLANE | {"diskGb": 80}, "pools": {"work": POOL | {"count": 3, "machine": "m6i.xlarge"}}}


class Cloud(Mocks):
    """Keeps what it answered, and the order in which it was asked."""

    def __init__(self, failing=""):
        super().__init__()
        self.made, self._failing = [], failing

    def new_resource(self, args):
        id, outputs = super().new_resource(args)
        if "kubeadm-change-" in args.inputs.get("create", "") and args.name != self._failing:
            outputs["stdout"] = receipt(json.loads(graph._plain(args.inputs["stdin"]))["input"])
        self.made.append(Resource(args.typ, args.name, graph._plain(args.inputs), id, outputs))
        return id, outputs

    def place(self, name, kind="Command"):
        return [(it.name, it.type.rpartition(":")[2]) for it in self.made].index((f"demo-{name}", kind))


def run(state, failing="", **settings):
    mocks = Cloud(failing)
    # These states have instances' IDs, which the preflight would ask EC2 about.
    with offline(), patch("slipway.aws.machines.states", return_value={}):
        return graph.build(keys(**settings), mocks, state), mocks


@cache
def live():
    return State(tuple(run(State(), **LIVE)[1].made))


@cache
def changed():
    return run(live(), **EVERYTHING)


def change_steps(built):
    return {it.name.partition("-change.")[2]: it for it in built.of_type("local:Command") if "-change." in it.name}
