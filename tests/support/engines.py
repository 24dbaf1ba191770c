"""A small stack on each real Pulumi engine, with the `command` plugin alone and no network but loopback."""

import sys
import textwrap

import pytest

from localcloud import toolchain
from tests.support.localcloud.plugin import Stack, loopback_only

PRELUDE = """
import os, pulumi
from pulumi import ResourceOptions as Options
from pulumi_command import local
"""


@pytest.fixture(params=["oldest", "current"])
def engine(request):
    return request.param


@pytest.fixture
def stack_of(engine, tmp_path):
    tools = toolchain.ensure(engine)

    def make(program):
        (tmp_path / ".venv").symlink_to(sys.prefix)
        return Stack(tmp_path, tools, PRELUDE + textwrap.dedent(program), PATH=f"{tools.engine}:/usr/bin:/bin")

    with loopback_only():
        yield make
