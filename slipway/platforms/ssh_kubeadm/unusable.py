"""Logins that work, and are of no use. Preflight and the SSH gate both meet them."""

from slipway.config.problems import Problem, error


def without_root(name: str, complaint: str) -> Problem:
    message = f"{name} does not run commands as root: {complaint}"
    return error("sudo", f"hosts.{name}", message, "Give ssh.user passwordless sudo there, or log in as root.")


def over_ipv6(name: str, address: str) -> Problem:
    message = f"{name} was reached over IPv6, at {address}."
    return error("network", f"hosts.{name}.address", message, "Give its IPv4 address.")
