"""One Ctrl-C, at a point that is measured in Pulumi's progress."""

import json
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, STDOUT

from tools.chaos.plan import Plan
from tools.rehearsal.proofs import expect
from tools.rehearsal.stage import Stage

_EVENT = re.compile(r"\s*[+-]+\s+(?P<type>(?:aws|oci|command):\S+) (?P<name>\S+) (?P<state>[a-z]+)\b")
# Pulumi says that an update failed, and not that it was cancelled, if cancelling ended a command.
_CANCELLED = re.compile(r"error: .*(update canceled|signal: killed|context canceled)")
_CLOUD_FAILURE = re.compile(r"\s(aws|oci):\S+ \S+ \*\*\w+ failed\*\*")


def event(line: str) -> tuple[str, str] | tuple[None, None]:
    """A resource and its state. Firewall rules and the guard chain's levels are so many that they are left out."""
    found = _EVENT.match(line)
    if found is None or found["type"].endswith("Rule") or "-rung-" in found["name"]:
        return None, None
    return f"{found['type'].rpartition(':')[2]} {found['name']}", found["state"]


def count_resources(preview: str) -> int:
    return len({resource for resource, state in map(event, preview.splitlines()) if state == "create"})


class Interrupter:
    """Presses Ctrl-C once: when the chosen resource has had its pause or has finished, or the last one has started."""

    def __init__(self, plan: Plan, press: Callable[[], None]) -> None:
        self._plan, self._press = plan, press
        self._started: set[str | None] = set()
        self._once = threading.Lock()
        self._timer = threading.Timer(plan.pause, self._press_once)
        self.chosen: str | None = None

    @property
    def pressed(self) -> bool:
        return self._once.locked()

    def see(self, line: str) -> None:
        resource, state = event(line)
        if state in ("creating", "deleting"):
            self._started.add(resource)
            if self.chosen is None and len(self._started) == self._plan.resource:
                self.chosen = resource
                self._timer.start()
        finished = resource == self.chosen and state in ("created", "deleted")
        if finished or len(self._started) == self._plan.resources:
            self._press_once()

    def cancel(self) -> None:
        self._timer.cancel()

    def _press_once(self) -> None:
        if self._once.acquire(blocking=False):
            self._press()


def interrupted(stage: Stage, plan: Plan) -> str | None:
    """Runs the plan's command as a terminal's foreground job, and returns the resource at which it was stopped."""
    pulumi = ("pulumi", plan.command, "--yes", *plan.flags, "--stack", stage.stack, "--non-interactive")
    failures, cancelled = [], False
    with subprocess.Popen(
        **stage.command("run", "--", *pulumi), stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, process_group=0
    ) as job:
        assert job.stdout

        def press() -> None:
            print("^C", flush=True)
            os.killpg(job.pid, signal.SIGINT)

        interrupter = Interrupter(plan, press)
        try:
            for line in job.stdout:
                print(line, end="", flush=True)
                if _CLOUD_FAILURE.search(line) or ("error: " in line and not interrupter.pressed):
                    failures.append(line.strip())
                cancelled |= bool(_CANCELLED.search(line))
                interrupter.see(line)
        except BaseException:
            job.kill()  # It has its own process group, so a Ctrl-C at our terminal does not reach it.
            raise
        finally:
            interrupter.cancel()
    expect(not failures, f"{plan.command} failed for another reason than its interruption: {failures[:1]}")
    expect(
        interrupter.pressed, f"{plan.command} exited with {job.returncode} before its resource number {plan.resource}."
    )
    if plan.command == "destroy" and job.returncode == 0:
        # Stopped while it deletes, Pulumi reports success unless it had to kill a step. Only its state tells.
        cancelled = bool(json.loads(stage.export())["deployment"].get("resources"))
    expect(cancelled, f"{plan.command} exited with {job.returncode}, and was not cancelled.")
    return interrupter.chosen
