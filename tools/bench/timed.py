"""timed.py FOLDER COMMAND...: ends its output with the command's seconds, by the clock and of CPU."""

import ctypes
import os
import subprocess
import sys
import time
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36

# Pulumi does not wait for its plugins, and the time of a process that nobody waits for is not counted.
ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
started = time.monotonic()
status = subprocess.call(sys.argv[2:], cwd=sys.argv[1])
seconds = time.monotonic() - started
with suppress(ChildProcessError):
    while True:
        os.wait()
used = os.times()
print(seconds, used.children_user + used.children_system)
sys.exit(status)
