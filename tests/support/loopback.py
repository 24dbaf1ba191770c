"""Keeps this process's traffic on loopback."""

import ipaddress
import socket
from contextlib import ExitStack, contextmanager
from typing import ClassVar
from unittest.mock import patch


class Escape(BaseException):
    """No `except Exception` in the product may take it for a network failure."""

    seen: ClassVar = []  # One in a thread would otherwise be lost.

    def __init__(self, message):
        super().__init__(message)
        self.seen.append(message)


def _is_address(host):
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _guarded_call(call):
    def guarded(self, *arguments):
        if self.family in (socket.AF_INET, socket.AF_INET6) and (host := arguments[-1][0]) != "localhost":
            address = _is_address(host)
            if not (address and address.is_loopback):
                raise Escape(f"A test tried to reach {host}.")
        return call(self, *arguments)

    return guarded


def _guarded_lookup(call):
    def guarded(host, *arguments, **options):
        if host not in (None, "", "localhost") and not _is_address(host):
            raise Escape(f"A test tried to look up {host}.")
        return call(host, *arguments, **options)

    return guarded


@contextmanager
def only_loopback():
    with ExitStack() as stack:
        for name in ("connect", "connect_ex", "sendto"):
            stack.enter_context(patch.object(socket.socket, name, _guarded_call(getattr(socket.socket, name))))
        stack.enter_context(patch.object(socket, "getaddrinfo", _guarded_lookup(socket.getaddrinfo)))
        Escape.seen.clear()
        yield
        assert not Escape.seen


def own_address(answer="198.51.100.10\n"):
    """Stands in for the service that tells `me`."""
    return patch("slipway.ssh.public_address._ask", return_value=answer)
