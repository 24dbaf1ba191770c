"""Helpers for the emulator's own tests."""

import sys

from tests.support import ROOT


def module_command(module, *arguments):
    """The command that runs a module of tests/ as a program, whatever the current directory."""
    return ["env", f"--chdir={ROOT}", sys.executable, "-m", module, *arguments]
