"""Runs stored steps as `python -m slipway.steps VERB` does, each until it would reach beyond its own process.

They come on stdin as JSON, each with its folder and environment, and
their endings go to stdout. Each is a fork, so that Python's imports are paid for once.
"""

import json
import os
import pkgutil
import runpy
import signal
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

import slipway

_REACHED_OUT = 99
_NETWORK = ("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname")


def _stop_at_the_edge(event, arguments):
    """Python calls this before the deed, so nothing is ever sent. The only `pulumi` here is the adapter's."""
    if event in _NETWORK or (event == "subprocess.Popen" and Path(os.fsdecode(arguments[0])).name != "pulumi"):
        os._exit(_REACHED_OUT)


def _step(verb, folder, environment):
    os.chdir(folder)
    os.environ.update(environment)
    signal.alarm(120)
    sys.addaudithook(_stop_at_the_edge)
    sys.argv[1:] = verb.split()
    try:
        runpy.run_module("slipway.steps", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        print(ending.code or "", file=sys.stderr)
        return bool(ending.code)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _complaint(verb, stdin, place):
    """None if the step ended well, or had begun its work."""
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as said:
        given.write(stdin)
        given.seek(0)
        if not (child := os.fork()):
            sys.stdin, sys.stdout, sys.stderr = given, said, said
            status = _step(verb, *place)
            said.flush()
            os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        return None if status in (0, _REACHED_OUT) else f"exit status {status}: {said.read()}"


if __name__ == "__main__":
    for module in pkgutil.walk_packages(slipway.__path__, "slipway."):
        if not {"components", "__main__"} & set(module.name.split(".")):
            import_module(module.name)
    json.dump([_complaint(*step) for step in json.load(sys.stdin)], sys.stdout)
