"""The steps that pinned states hold."""

import json
import re
from dataclasses import dataclass

from tests.compat import pins


@dataclass(frozen=True)
class Step:
    pin: str
    command: str
    stdin: str

    @property
    def verb(self):
        return re.search(r"-m slipway\.steps ([\w-]+)", self.command)[1]

    @property
    def input(self):
        return json.loads(self.stdin)["input"]

    @property
    def name(self):
        return f"gate {self.input['kind']}" if self.verb == "gate" else self.verb

    def with_unknown_field(self):
        envelope = json.loads(self.stdin)
        (envelope["input"]["probe"] if self.verb == "gate" else envelope["input"])["never_stored"] = 1
        return Step(self.pin, self.command, json.dumps(envelope))


def _fields(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in _fields(item, f"{path}.{key}")}
    return {found for item in value for found in _fields(item, path)} if isinstance(value, list) else {path}


def samples():
    """For each verb and probe kind, enough of its steps to hold every field that was ever stored for it."""
    found, seen = {}, {}
    for name in pins.names():
        for resource in pins.load(name).resources:
            inputs = pins.revealed(resource.get("inputs", {})) if resource["type"] == "command:local:Command" else {}
            for command in (inputs.get(when, "") for when in ("create", "delete")):
                if "-m slipway.steps" in command:
                    step = Step(name, command, inputs["stdin"])
                    if step.name not in seen or _fields(step.input) - seen[step.name]:
                        seen.setdefault(step.name, set()).update(_fields(step.input))
                        found.setdefault(step.name, []).append(step)
    return found
