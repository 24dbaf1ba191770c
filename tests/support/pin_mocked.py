"""Pins what needs no world. `tests.support.pin` runs it in a release's folder, so that it imports that release."""

import copy
import gzip
import json
import os
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import patch

import yaml

from slipway.runtime.step import load
from slipway.runtime.table import PROBES, STEPS
from slipway.runtime.workspace import VARIABLE, RestoreRequest
from tests.compat import engine, pins, stored_steps

_POOL = {"count": 1, "machine": "m6i.large"}
_ROLLED = {"controlPlane.diskGb": 80, "pools.infra.diskGb": 80, "pools.compute": None, "controlPlane.etcd.diskGb": 80}
# Edits of a pinned stack, by the path of each setting. They store the steps that no first `up` has.
_CHANGES = {
    "dev": ("built/dev", {"kubernetes.version": "1.35"}),
    "eks": ("built/eks", {"pools.default.machine": "m6i.xlarge"}),
    "aws-dev": ("built/aws-dev", {"kubernetes.version": "1.35", "pools": {"work": _POOL}}),
    "aws-prod": ("shipped/aws-prod", _ROLLED),
    "metal": ("built/metal", {"kubernetes.version": "1.35", "hosts.node2": None}),
}


def save(name, pin):
    _compress(f"{name}{pins.SUFFIX}", asdict(pin))


def _compress(name, value):
    path = pins.RELEASES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(value).encode(), mtime=0))


def _write(name, lines):
    (pins.RELEASES / name).write_text("".join(f"{line}\n" for line in sorted(lines)))


def _applied(pin):
    return engine.after(pin, engine.up(pin))


def _edited(pin, edits):
    config = copy.deepcopy(pin.config)
    for path, value in edits.items():
        *parents, last = f"slipway:{path}".split(".")
        holder = config
        for parent in parents:
            holder = holder[parent]
        if value is None:
            del holder[last]
        else:
            holder[last] = value
    return replace(pin, config=config)


def _pin_shipped(release):
    for file in Path("stacks").glob("Pulumi.*.yaml"):
        stack, text = file.stem.removeprefix("Pulumi."), file.read_text()
        pin = _applied(pins.Pin(stack, yaml.safe_load(text)["config"], files={str(file): text}))
        save(f"{release}/shipped/{stack}", pin)
        shutil.copy(file, pins.RELEASES / release / "shipped")
        _write(f"{release}/shipped/{stack}.urns", (it["urn"] for it in pin.resources if it.get("id") != "default"))


def _pin_change(release, name):
    start, edits = _CHANGES[name]
    save(f"{release}/changed/{name}", _applied(_edited(replace(pins.load(f"{release}/{start}"), files={}), edits)))


def _pin_restore(release):
    restore = RestoreRequest(id="pinned", file="/nowhere", identities="none")
    with patch.dict(os.environ, {VARIABLE: restore.model_dump_json()}):
        save(f"{release}/changed/restored", _applied(pins.load(f"{release}/built/aws-dev")))


def _pin_library(release):
    rows = re.findall(r"^\| `(slipway[\w.]*)` \|(.*?)\|", Path("docs/library.md").read_text(), re.MULTILINE)
    _write(f"{release}/library.txt", (f"{module} {it}" for module, names in rows for it in re.findall(r"\w+", names)))
    files = {file.name: file.read_text() for file in Path("examples/hosts").glob("*.py")}
    save(f"{release}/library/hosts", _applied(pins.Pin("example", {}, files=files)))


def _with_defaults(step):
    envelope = json.loads(step.stdin)
    if step.input:
        envelope["input"] = load(step.verb).model.model_validate(step.input).model_dump(mode="json")
    return replace(step, stdin=json.dumps(envelope))


def _pin_steps(release):
    names = {*(STEPS.keys() - {"gate"}), *(f"gate {kind}" for kind in PROBES)}
    stored = stored_steps.samples(it for it in stored_steps.in_states() if it.pin.startswith(f"{release}/"))
    assert not (missing := names - stored.keys()), f"No state holds {missing}. Add a setting or a change that does."
    full = [asdict(_with_defaults(step)) for steps in stored.values() for step in steps]
    _compress(f"{release}/{stored_steps.WITH_DEFAULTS}", full)
    _write(f"{release}/steps.txt", names)


def _verify(release):
    """The release itself must find nothing to do, or the model of the engine is wrong."""
    for name in (it for it in pins.names() if it.startswith(f"{release}/")):
        run = engine.up(pins.load(name))
        assert not (work := [*run.updated, *run.replaced, *run.deleted]), f"{name} is not at rest: {work}"


def pin(release):
    _pin_shipped(release)
    _pin_library(release)
    for name in _CHANGES:
        _pin_change(release, name)
    _pin_restore(release)
    _verify(release)
    _pin_steps(release)
