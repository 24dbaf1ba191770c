"""Keeps the program's preflight, which many tests run on the way to something else, off the network."""

import os
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from slipway.kubernetes.stored import Stored
from tests.support.loopback import only_loopback, own_address
from tests.support.offline import no_machines, no_public_dns

# For subprocesses too: with no credentials, AWS's SDKs would ask the metadata address.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True)
def _stays_on_loopback(request):
    """An e2e test may enter a world's namespace, which has no route out."""
    with nullcontext() if request.node.get_closest_marker("e2e") else only_loopback():
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_public_dns():
    with no_public_dns():
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_machines():
    with no_machines():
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
