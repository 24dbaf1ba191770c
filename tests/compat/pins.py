"""What each release left behind, as `python -m tests.support.pin` stored it in releases/."""

import gzip
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
SUFFIX = ".json.gz"
_SIGNATURE_KEY, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"


@dataclass(frozen=True)
class Pin:
    """A stack as its user has it."""

    stack: str
    config: dict
    secret_keys: list = field(default_factory=list)
    files: dict = field(default_factory=dict)  # Of the project, by path. Without `__main__.py` it runs `main`.
    export: dict = field(default_factory=lambda: {"version": 3, "deployment": {}})  # With --show-secrets.

    @property
    def resources(self):
        return self.export["deployment"].get("resources", [])


@cache
def load(name):
    return Pin(**json.loads(gzip.decompress((RELEASES / f"{name}{SUFFIX}").read_bytes())))


def names(kind="*"):
    """Each is RELEASE/KIND/NAME."""
    paths = RELEASES.glob(f"*/{kind}/*{SUFFIX}")
    return sorted(path.relative_to(RELEASES).as_posix().removesuffix(SUFFIX) for path in paths)


def lines(file):
    """Those of that file in every release."""
    return sorted({line for path in RELEASES.glob(f"*/{file}") for line in path.read_text().splitlines()})


def map_secrets(value, change):
    """`change` gets the content of each secret, in a state's form or in that of Pulumi's protocol."""
    if isinstance(value, list):
        return [map_secrets(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(_SIGNATURE_KEY) == _SECRET:
        return change(revealed(json.loads(value["plaintext"]) if "plaintext" in value else value.get("value")))
    return {key: map_secrets(item, change) for key, item in value.items()}


def revealed(value):
    return map_secrets(value, lambda content: content)


def secret(**form):
    return {_SIGNATURE_KEY: _SECRET, **form}
