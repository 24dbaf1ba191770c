"""SSH from the operator's machine. Every hop's host key is verified, and nothing is read from ~/.ssh."""

from slipway.ssh.client import PERSISTENT, Result, connect, log_in, run, run_on
from slipway.ssh.errors import LockedOut, SshError

__all__ = ["PERSISTENT", "LockedOut", "Result", "SshError", "connect", "log_in", "run", "run_on"]
