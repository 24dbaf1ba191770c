"""localcloud's command line, and a daemon for it. As a program, this module is that daemon: a world with one host."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from localcloud import daemon, lifecycle, toolchain, workstation
from localcloud.home import Home
from localcloud.model import MachineSpec, Response
from localcloud.world import World
from tests.support.localcloud import module_command

DAEMON = module_command("tests.support.localcloud.daemon")


class OneItemCloud:
    def operator_environment(self, home: Path) -> dict[str, str]:
        return {}

    def inventory(self) -> list[dict[str, Any]]:
        return [{"type": "instance", "name": "box"}]


def command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "localcloud", *arguments]


def cli(*arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command(*arguments), input=stdin, capture_output=True, text=True, timeout=60)


@pytest.fixture
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Home]:
    toolchain.ensure()
    monkeypatch.setenv("LOCALCLOUD_HOME", str(tmp_path / ("a long name with gaps " * 6).strip()))
    yield Home.from_environment()
    lifecycle.stop(Home.from_environment())


def main() -> None:
    home = Home.from_environment()
    world = World(home, toolchain.ensure())
    world.web.serve("site.test", lambda _: Response(200, b"hello"), zone="internet")
    world.fabric.create_network("net", "10.0.0.0/16")
    world.machines.boot(MachineSpec("box", "box", world.fabric.plug("net", "box", "10.0.0.2")))
    daemon.serve(home, world, [OneItemCloud()], workstation.furnish(home, world.toolchain, world.ca_certificate))


if __name__ == "__main__":
    main()
