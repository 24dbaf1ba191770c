"""The steps that pinned states hold."""

import gzip
import json
import re
from dataclasses import dataclass
from itertools import chain

from tests.compat import pins

WITH_DEFAULTS = "steps-with-defaults.json.gz"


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


def in_states():
    for name in pins.names():
        for resource in pins.load(name).resources:
            inputs = pins.revealed(resource.get("inputs", {})) if resource["type"] == "command:local:Command" else {}
            commands = (inputs.get(when, "") for when in ("create", "delete"))
            yield from (Step(name, it, inputs["stdin"]) for it in commands if "-m slipway.steps" in it)


def with_defaults():
    """A state leaves out each field that has its default. These hold them too, as another user's state might."""
    for path in sorted(pins.RELEASES.glob(f"*/{WITH_DEFAULTS}")):
        yield from (Step(**it) for it in json.loads(gzip.decompress(path.read_bytes())))


def samples(*sources):
    """For each verb and probe kind, enough of its steps to hold every field."""
    found, seen = {}, {}
    for step in chain(*sources):
        if step.name not in seen or _fields(step.input) - seen[step.name]:
            seen.setdefault(step.name, set()).update(_fields(step.input))
            found.setdefault(step.name, []).append(step)
    return found
