"""The command line against a running daemon."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from localcloud import cgroups, control, lifecycle
from localcloud.errors import LocalcloudError
from localcloud.home import Home
from tests.support.localcloud.daemon import DAEMON, OneItemCloud, cli, command, home

__all__ = ["home"]

pytestmark = pytest.mark.e2e


def test_run_gives_the_world_and_hides_the_machine(home: Home, monkeypatch: pytest.MonkeyPatch) -> None:
    lifecycle.start(home, DAEMON)
    for name in ("AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "PULUMI_BACKEND_URL", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "from-the-machine")
    assert "from-the-machine" not in cli("run", "--", "env").stdout

    script = "cat; pwd; echo $HOME; getent passwd 0 | cut -d: -f6; pulumi version; ip -4 -o address show eth0; exit 7"
    result = cli("run", "--", "sh", "-c", script, stdin="typed\n")
    *lines, interface = result.stdout.splitlines()
    operator = str(home.world / "operator")
    assert (result.returncode, lines[:4]) == (7, ["typed", str(Path.cwd()), operator, operator])
    assert "3.125" in lines[4]
    assert "198.51.100.10/32" in interface
    assert "192.0.2.7/32" in cli("run", "--from", "192.0.2.7", "--", "ip", "address").stdout

    fetch = "import urllib.request as u; print(u.urlopen('https://site.test').read())"
    assert cli("run", "--", sys.executable, "-c", fetch).stdout == "b'hello'\n"
    assert json.loads(cli("run", "--", *command("ls", "--json")).stdout) == OneItemCloud().inventory()
    assert cli("ls").stdout == "TYPE      NAME\ninstance  box\n"
    assert cli("run", "--", "no-such-program").returncode == 127
    assert "from inside" in cli("run", "--", *command("stop")).stderr
    assert "not an IPv4 address" in cli("run", "--from", "home", "--", "true").stderr
    assert "reserved" in cli("run", "--from", "203.0.113.1", "--", "true").stderr


def test_exec_and_fault(home: Home) -> None:
    lifecycle.start(home, DAEMON)
    result = cli("exec", "box", "--", "sh", "-c", "cat; hostname; exit 3", stdin="typed\n")
    assert (result.returncode, result.stdout) == (3, "typed\nbox\n")
    assert "Running machines: box (10.0.0.2)" in cli("exec", "crate", "--", "true").stderr

    assert cli("fault", "slow-boot", "seconds=5").returncode == 0
    assert "slow-boot seconds=5 host=*  [injected]" in cli("fault").stdout
    assert cli("fault", "--clear").returncode == 0
    assert "[injected]" not in cli("fault").stdout
    result = cli("fault", "slow-bot")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize("crash", [False, True])
def test_stop_leaves_nothing(home: Home, crash: bool) -> None:
    interfaces = socket.if_nameindex()
    lifecycle.start(home, DAEMON)
    with subprocess.Popen(command("run", "--", "sh", "-c", "echo; exec sleep 600"), stdout=subprocess.PIPE) as visitor:
        assert visitor.stdout
        visitor.stdout.readline()
        processes = cgroups.members(home.cgroup)
        assert {visitor.pid, control.daemon_pid(home)} < processes
        assert socket.if_nameindex() == interfaces
        assert home.path.parent.name not in Path("/proc/self/mounts").read_text()
        if crash:
            os.kill(control.daemon_pid(home), signal.SIGKILL)
            assert "stopped unexpectedly" in cli("ls").stderr
        assert cli("stop").stdout == "localcloud stopped\n"
    assert not [pid for pid in processes if Path(f"/proc/{pid}/ns/net").exists()]
    assert not list(cgroups.ROOT.glob(home.cgroup)) + list(cgroups.ROOT.glob(f"*/{home.cgroup}"))
    assert not home.world.exists()
    again = cli("stop")
    assert (again.returncode, again.stdout) == (0, "localcloud is not running\n")


def test_start_keeps_a_running_world_and_replaces_a_crashed_one(home: Home) -> None:
    lifecycle.start(home, DAEMON)
    first = control.daemon_pid(home)
    assert cli("start").returncode == 0
    assert control.daemon_pid(home) == first
    os.kill(first, signal.SIGKILL)
    assert cli("ls").returncode == 1
    lifecycle.start(home, DAEMON)
    assert cli("exec", "box", "--", "true").returncode == 0


def test_a_daemon_that_fails_to_start_is_reported_and_cleared_away(home: Home) -> None:
    with pytest.raises(LocalcloudError, match="its last words"):
        lifecycle.start(home, ["sh", "-c", "echo its last words; exit 1"])
    assert not lifecycle.stop(home)
