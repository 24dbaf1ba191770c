"""Runs a test's body where it can build a World: in a process of its own, inside a fresh sandbox."""

import importlib
import logging
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from localcloud import lifecycle, sandbox, toolchain
from localcloud.home import Home
from localcloud.model import Attachment, Port, Route, Rule
from localcloud.net.namespaces import inside
from localcloud.world import World
from tests.support.localcloud import module_command

ANYWHERE = "0.0.0.0/0"
EVERYTHING = (Rule("all", (ANYWHERE,)),)


def in_world(body: Callable[[World], None]) -> Callable[[], None]:
    @pytest.mark.e2e
    def test() -> None:
        lifecycle.prepare()
        with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as output:
            home = Home(Path(directory).resolve())
            command = module_command(__name__, body.__module__, body.__name__)
            try:
                status = sandbox.launch(home, command, output).wait(300)
            finally:
                sandbox.destroy(home)
                output.seek(0)
                print(output.read().decode())
            assert status == 0

    test.body = body  # type: ignore[attr-defined]
    return test


def attach(
    port: Port,
    *routes: Route,
    ingress: tuple[Rule, ...] = EVERYTHING,
    egress: tuple[Rule, ...] = EVERYTHING,
    public: str | None = None,
) -> Attachment:
    return Attachment(port, f"{port.address}/32", ingress, egress, routes, public)


def listen(netns: str, number: int) -> socket.socket:
    with inside(netns):
        return socket.create_server(("", number))


def source_seen(netns: str, address: str, server: socket.socket, source: str = "") -> str | None:
    """The address from which `server` sees a connection arrive, or None if it is blocked."""
    try:
        with inside(netns), socket.create_connection((address, server.getsockname()[1]), 0.5, (source, 0)):
            server.settimeout(5)
            channel, (seen, _) = server.accept()
            channel.close()
            return str(seen)
    except OSError:
        return None


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    scenario = getattr(importlib.import_module(sys.argv[1]), sys.argv[2]).body
    scenario(World(Home.from_environment(), toolchain.ensure()))
