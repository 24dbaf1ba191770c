"""Keeps the program's preflight, which many tests run on the way to something else, off the network."""

import os
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from slipway.gates.stored import Stored
from tests.support.loopback import only_loopback, own_address

# For subprocesses too: with no credentials, AWS's SDKs would ask the metadata address.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True)
def _stays_on_loopback(request):
    """An e2e test may enter a world's namespace, which has no route out."""
    with nullcontext() if request.node.get_closest_marker("e2e") else only_loopback():
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_public_dns():
    nothing = dict.fromkeys(("_delegation", "_wildcards", "_search_wildcards"), lambda *_: [])
    with patch.multiple("slipway.preflight.dns", **nothing):
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_machines():
    """Those in the shipped stack do not exist."""
    unchanged = SimpleNamespace(count=lambda request, _: (dict.fromkeys(request.config.hosts, 0), []))
    with patch.multiple("slipway.platforms.ssh_kubeadm.preflight", _machines=lambda *_: [], reinstalls=unchanged):
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_address_lookup():
    with own_address():
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_live_hosts():
    """A state that mocks have made names hosts that do not exist."""
    with patch("slipway.kubeadm.checkup._stored", return_value=Stored([])):
        yield
