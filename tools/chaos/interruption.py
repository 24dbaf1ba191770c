"""One Ctrl-C, at a point that is measured in Pulumi's progress."""

import json
import os
import re
import signal
import subprocess
import threading

from tools.rehearsal.proofs import expect

_EVENT = re.compile(r"\s*[+-]+\s+(?P<type>(?:aws|oci|command):\S+) (?P<name>\S+) (?P<state>[a-z]+)\b")
# Pulumi says that an update failed, and not that it was cancelled, if cancelling ended a command.
_CANCELLED = re.compile(r"error: .*(update canceled|signal: killed|context canceled)")
_CLOUD_FAILURE = re.compile(r"\s(aws|oci):\S+ \S+ \*\*\w+ failed\*\*")


def event(line):
    """A resource and its state. Firewall rules and a ladder's rungs are left out, or they would draw most seeds."""
    found = _EVENT.match(line)
    if found is None or found["type"].endswith("Rule") or "-rung-" in found["name"]:
        return None, None
    return f"{found['type'].rpartition(':')[2]} {found['name']}", found["state"]


def count_resources(preview):
    return len({resource for resource, state in map(event, preview.splitlines()) if state == "create"})


class Finger:
    """Presses once: when the chosen resource has had its pause, or has finished, or the last resource has started."""

    def __init__(self, plan, press):
        self._plan, self._press = plan, press
        self._started = {}
        self._once = threading.Lock()
        self._timer = threading.Timer(plan.pause, self._press_once)
        self.chosen = None

    @property
    def pressed(self):
        return self._once.locked()

    def see(self, line):
        resource, state = event(line)
        if state in ("creating", "deleting"):
            self._started[resource] = None
            if self.chosen is None and len(self._started) == self._plan.resource:
                self.chosen = resource
                self._timer.start()
        finished = resource == self.chosen and state in ("created", "deleted")
        if finished or len(self._started) == self._plan.resources:
            self._press_once()

    def withdraw(self):
        self._timer.cancel()

    def _press_once(self):
        if self._once.acquire(blocking=False):
            self._press()


def interrupted(stage, plan):
    """Runs the plan's command as a terminal's foreground job, and returns the resource at which it was stopped."""
    pulumi = ("pulumi", plan.command, "--yes", *plan.flags, "--stack", stage.stack, "--non-interactive")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    failures, cancelled = [], False
    with subprocess.Popen(**stage.command("run", "--", *pulumi), **streams, process_group=0) as job:

        def press():
            print("^C", flush=True)
            os.killpg(job.pid, signal.SIGINT)

        finger = Finger(plan, press)
        try:
            for line in job.stdout:
                print(line, end="", flush=True)
                if _CLOUD_FAILURE.search(line) or ("error: " in line and not finger.pressed):
                    failures.append(line.strip())
                cancelled |= bool(_CANCELLED.search(line))
                finger.see(line)
        except BaseException:
            job.kill()  # It has its own process group, so a Ctrl-C at our terminal does not reach it.
            raise
        finally:
            finger.withdraw()
    expect(not failures, f"{plan.command} failed for another reason than its interruption: {failures[:1]}")
    expect(finger.pressed, f"{plan.command} exited with {job.returncode} before its resource number {plan.resource}.")
    if plan.command == "destroy" and job.returncode == 0:
        # Stopped while it deletes, Pulumi reports success unless it had to kill a step. Only its state tells.
        cancelled = bool(json.loads(stage.export())["deployment"].get("resources"))
    expect(cancelled, f"{plan.command} exited with {job.returncode}, and was not cancelled.")
    return finger.chosen
