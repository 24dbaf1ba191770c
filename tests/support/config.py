"""The shipped stacks with changes, as keys or as files."""

import json
from datetime import date

from typer.testing import CliRunner

from slipway.cli.main import app
from slipway.config.parse import parse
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
