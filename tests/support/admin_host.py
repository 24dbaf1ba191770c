"""Runs the admin host's real scripts, with a kubectl that answers from a table."""

import json
import shutil
import subprocess

import pytest

from slipway import scripts

needs_host_tools = pytest.mark.skipif(not all(map(shutil.which, ("jq", "flock"))), reason="hosts have jq and flock")


class Admin:
    def __init__(self, folder):
        self.folder = folder

    def start(self, script, data, answers=None):
        """`answers` are by the shell pattern of a call's arguments."""
        cases = ""
        for number, (pattern, answer) in enumerate((answers or {}).items()):
            (self.folder / str(number)).write_text(answer if isinstance(answer, str) else json.dumps(answer))
            cases += f"{pattern.replace(' ', '?')}) cat {number};; "
        log = 'echo "$*" | tr "\\n" " " >>log; echo >>log'
        stubs = f'kubectl() {{ {log}; case "$*" in {cases}apply*) cat >applied;; esac; }}; helm() {{ {log}; cat; }}\n'
        # The script's own wait for a token is a minute, which each pause here uses up.
        stubs += "sleep() { SECONDS=$((SECONDS + 60)); }; xargs() { local names; names=$(cat); shift; $@ $names; }\n"
        source = stubs + scripts.source(script).replace("/run/lock", ".").replace("/var/lib/slipway", ".")
        (self.folder / "input").write_text(data if isinstance(data, str) else json.dumps(data))
        with (self.folder / "input").open() as stdin:
            streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            return subprocess.Popen(["bash", "-c", source], cwd=self.folder, text=True, **streams)

    def run(self, *arguments):
        with self.start(*arguments) as process:
            return process.stdout.read(), process.wait()

    def calls(self, verb=""):
        log = self.folder / "log"
        return [line.strip() for line in log.read_text().splitlines() if line.startswith(verb)] if log.exists() else []

    def patch(self):
        (call,) = self.calls("patch")
        return json.loads(call.partition("--patch ")[2])


@pytest.fixture
def admin(tmp_path):
    return Admin(tmp_path)
