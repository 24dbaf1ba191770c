"""Lets a step show a warning that stays on the screen. Pulumi shows its output only as a status line."""

import re
from contextlib import suppress

import grpc
import psutil
from pulumi.runtime.proto import engine_pb2

_SECONDS = 5


def warn(message: str) -> None:
    """Shows it under Diagnostics. Does nothing outside a run, or if the engine does not answer."""
    with suppress(psutil.Error, grpc.RpcError):
        if address := _engine_address():
            request = engine_pb2.LogRequest(severity=engine_pb2.WARNING, message=message)
            with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
                channel.unary_unary("/pulumirpc.Engine/Log")(request.SerializeToString(), timeout=_SECONDS)


def _engine_address() -> str | None:
    """Pulumi starts the `command` plugin, a step's ancestor, with the engine's address as its last argument."""
    for process in psutil.Process().parents():
        *program, last = process.cmdline() or [""]
        if re.fullmatch(r"127\.0\.0\.1:\d+", last) and any(word.endswith("command") for word in program):
            return str(last)
    return None
