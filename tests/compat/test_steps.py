"""Today's code on the commands and inputs that releases stored."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from tests.compat import pins, stored_steps
from tests.support import compat

_RUNNER = Path(__file__).with_name("step_runner.py")


@cache
def samples():
    return stored_steps.samples(stored_steps.in_states(), stored_steps.with_defaults())


@cache
def complaints():
    steps = [step for found in samples().values() for step in (*found, found[0].with_unknown_field())]
    with ExitStack() as projects:
        places = {}
        for name in {step.pin for step in steps}:
            places[name] = str(projects.enter_context(compat.project(pins.load(name)))), dict(os.environ)
        given = json.dumps([(step.verb, step.stdin, places[step.pin]) for step in steps])
        ran = subprocess.run([sys.executable, "-P", _RUNNER], input=given, stdout=subprocess.PIPE, text=True)
    return dict(zip(steps, json.loads(ran.stdout), strict=True))


@pytest.mark.parametrize("name", pins.lines("steps.txt"))
def test_a_stored_input_is_read(name):
    steps = samples()[name]
    for step in steps:
        assert complaints()[step] is None, f"In {step.pin}, {complaints()[step]}"
    # A step that let a field pass unread would hide a rename.
    assert not steps[0].input or "never_stored" in (complaints()[steps[0].with_unknown_field()] or "")


def test_a_stored_command_still_finds_its_python_and_its_verb():
    for step in samples()["key"]:
        with compat.project(pins.load(step.pin)):
            ran = subprocess.run(["/bin/sh", "-c", step.command], input=step.stdin, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert json.loads(ran.stdout).keys() >= {"private", "public"}
