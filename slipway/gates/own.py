"""Probes of a project's own. State names only a class, which must be in the project's `probes` module.

So whoever can write state cannot make `slipway status` import a module of their choice, or call what is no probe.
"""

import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from slipway import ssh
from slipway.config.stack_file import find_project
from slipway.errors import SlipwayError
from slipway.gates.probe import Probe
from slipway.gates.wait import Observation
from slipway.hosts import SshHost
from slipway.runtime.redaction import labelled_secrets
from slipway.scripts import Script

MODULE = "probes"


def run_on(host: SshHost, *command: str, seconds: int = 60, as_root: bool = False) -> ssh.Result:
    """Runs a program there, with no shell between: each word arrives as it is."""
    return ssh.run(host, Script("command", seconds, as_root), "".join(f"{word}\0" for word in command))


def find(name: str) -> type[Probe]:
    project = find_project()
    if str(project) not in sys.path:
        sys.path.append(str(project))
    spec = find_spec(MODULE)
    places = [(project / place).resolve() for place in (f"{MODULE}.py", f"{MODULE}/__init__.py")]
    is_ours = spec and spec.origin and Path(spec.origin).resolve() in places
    found = vars(import_module(MODULE)).get(name) if is_ours else None
    if not (inspect.isclass(found) and issubclass(found, Probe)) or inspect.isabstract(found):
        raise SlipwayError(
            f"The project's {MODULE}.py has no probe named {name!r}.",
            f"Define or import it in {project / MODULE}.py, as a subclass of Probe with `observe`.",
        )
    return found


class Own(Probe):
    """Holds the fields as data, so that state can be read where the project's class is missing or has changed."""

    name: str
    fields: dict[str, Any]
    _stack: str | None = PrivateAttr(default=None)

    def model_post_init(self, stack: str | None) -> None:
        self._stack = stack

    def own_secrets(self) -> Iterator[str]:
        """A project's fields are plain `str`, so each counts as secret where it would in a log."""
        return labelled_secrets(self.fields)

    @staticmethod
    def of(probe: Probe) -> "Own":
        own = Own(name=type(probe).__name__, fields=probe.stored())
        if own.probe.model_dump() != probe.model_dump():
            fix = "Give its fields types that JSON keeps. For a secret use `str`: a gate's input is a Pulumi secret."
            raise SlipwayError(f"The probe {own.name} would not come back from state as it went in.", fix)
        return own

    @cached_property
    def probe(self) -> Probe:
        return find(self.name).model_validate(self.fields, context=self._stack)

    def observe(self) -> Observation:
        return self.probe.observe()

    def glance(self) -> Observation:
        return self.probe.glance()

    def evidence(self) -> dict[str, str]:
        return self.probe.evidence()
