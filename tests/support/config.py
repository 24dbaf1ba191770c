"""The shipped stacks with changes, as keys or as files."""

import json
from datetime import date

from typer.testing import CliRunner

from slipway.cli.main import app
from slipway.platforms.parse import parse
from tests.support.graph import STACKS, stack_keys

SHIPPED = sorted(path.name.split(".")[1] for path in STACKS.iterdir())
TODAY = date(2026, 12, 1)
POOL = {"count": 1, "machine": "VM.Standard.E5.Flex"}
HOSTS = stack_keys("metal")["slipway:hosts"]


def problems(stack, today=TODAY, **changes):
    return parse(stack_keys(stack, **changes), today).problems


def errors(stack, **changes):
    """What is said about each path."""
    said = {}
    for it in problems(stack, **changes):
        if it.severity == "error":
            said[it.path] = f"{said.get(it.path, '')} {it.message} {it.fix}".strip()
    return said


def source(stack):
    return (STACKS / f"Pulumi.{stack}.yaml").read_text()


def edited(stack, old, new):
    assert old in source(stack)
    return source(stack).replace(old, new, 1).encode()


def check_file(folder, content):
    file = folder / "Pulumi.test.yaml"
    file.write_bytes(content)
    result = CliRunner().invoke(app, ["check", "--file", str(file), "--json"], catch_exceptions=False)
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    return report


# What `pulumi preview` 3.125 gave the program for each.
AS_PULUMI_READS = {
    **{word: word for word in ("no", "Yes", "on", "y", "1:30", "190:20:30.15", "=", "1.34.2", "_1")},
    "1.30": 1.3,
    "1.0": 1,
    "010": 8,
    "08": 8,
    "0o17": 15,
    "0x1F": 31,
    "0b11": 3,
    "1_000": 1000,
    "1e3": 1000,
    ".5": 0.5,
    "+5": 5,
    "-0": 0,
    "012345678901": 12345678901,
    "012345670123": 1402433619,
    "1234e56": 1.234e59,
    "123456789012": 123456789012,
    "TRUE": True,
    "~": None,
    "Null": None,
}
