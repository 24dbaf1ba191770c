"""Plain hosts, through the command line."""

import pytest

from localcloud import lifecycle
from localcloud.home import Home
from tests.support.localcloud.daemon import (
    DAEMON,
    cli,
    home,
)
from tests.support.localcloud.world import eventually

__all__ = ["home"]

pytestmark = pytest.mark.e2e


def ssh(target: str, script: str, *options: str) -> str:
    strict = ("-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-oConnectTimeout=5")
    result = cli("run", "--", "ssh", "-F", "none", *strict, *options, target, script)
    return (result.stdout + result.stderr).strip()


def test_plain_hosts_come_and_go(home: Home) -> None:
    lifecycle.start(home, DAEMON)
    assert cli("machine", "add", "late", "192.0.2.11", "--delay", "3600").returncode == 0
    assert cli("machine", "add", "edge", "192.0.2.10", "--user", "pat").returncode == 0
    eventually(lambda: ssh("pat@edge.lab.test", "sudo hostname", "-oIdentityAgent=none") == "edge")
    script = "curl -sS https://site.test; getent hosts late.lab.test"
    assert ssh("pat@192.0.2.10", script, "-oIdentityFile=none").split() == ["hello192.0.2.11", "late.lab.test"]
    assert "No route to host" in ssh("ops@late.lab.test", "true")

    for arguments, complaint in {
        "machine add edge 192.0.2.12": "already exists",
        "machine add other 192.0.2.10": "belongs to the machine edge",
        "machine add other 198.51.100.10": "localcloud run",
        "machine add Other 192.0.2.12": "not a host name",
        "machine add other 192.0.2.12 --user ../x": "not a user name",
        "machine add other 192.0.2.12 --delay -1": "not a delay",
        "machine remove box": "no plain host",
    }.items():
        assert complaint in cli(*arguments.split()).stderr

    assert cli("machine", "remove", "late").returncode == 0
    assert cli("machine", "add", "late", "192.0.2.11", "--delay", "0.5").returncode == 0
    eventually(lambda: ssh("ops@late.lab.test", "hostname", "-oProxyCommand=ssh -W %h:%p pat@edge.lab.test") == "late")

    assert cli("kill", "edge").returncode == 0
    assert "refused" not in (silence := ssh("pat@edge.lab.test", "true"))
    assert "connect to host" in silence
    assert cli("machine", "remove", "edge").returncode == 0
