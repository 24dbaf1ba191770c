"""python -m tests.support.pin COMMIT: stores what that release builds in tests/compat/releases/.

It needs what a rehearsal needs. Run it while the checkout is still at that release, since it shares the tests' rigs.
"""

import json
import os
import subprocess
import sys

from tests.compat import pins
from tests.support import pin_built, pin_mocked
from tests.support.release import checked_out, in_history
from tools.rehearsal.stage import CHECKOUT

_MOCKED = """
import pathlib, sys
from tests.compat import pins
from tests.support import pin_mocked
pins.RELEASES = pathlib.Path(sys.argv[1])
pin_mocked.pin(sys.argv[2])
"""


def pin(commit):
    for stack in pin_built.STACKS:
        if (name := f"{commit}/built/{stack}") not in pins.names():  # So that a run which failed can go on.
            config, secret_keys, export = pin_built.build(commit, stack)
            pin_mocked.save(name, pins.Pin(stack, config, secret_keys, export=json.loads(export)))
    with checked_out(commit) as source:
        # With no network, because the preflight calls the addresses in a stack file even under mocks.
        command = ["unshare", "--net", sys.executable, "-c", _MOCKED, pins.RELEASES, commit]
        subprocess.run(command, cwd=source, env=os.environ | {"PYTHONPATH": f"{source}:{CHECKOUT}"}, check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (sys.argv[1].isalnum() and in_history(sys.argv[1])):
        sys.exit("Give the short ID of a commit in this repository: python -m tests.support.pin COMMIT")
    if (pins.RELEASES / sys.argv[1] / "steps.txt").exists():
        sys.exit(f"{sys.argv[1]} is pinned already, and a pin never changes.")
    pin(sys.argv[1])
