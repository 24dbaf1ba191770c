"""The packages of OCI's SDK, each loaded by its first use. They are slow to import, and most runs make no call."""

# ruff: noqa: F401 (mypy's settings export these names)

import threading
from importlib import import_module
from typing import TYPE_CHECKING

_loading = threading.Lock()  # The SDK's modules import each other in circles, which is not safe across threads.

if TYPE_CHECKING:
    from oci import auth, circuit_breaker, config, exceptions, regions, retry, signer  # isort: skip
    from oci import container_engine, core, dns, file_storage, identity, limits, marketplace  # isort: skip
    from oci import load_balancer, network_load_balancer  # isort: skip
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        with _loading:
            return import_module(f"oci.{name}")
