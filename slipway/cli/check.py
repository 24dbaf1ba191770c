"""slipway check"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from slipway.config.check_names import SKIPPABLE
from slipway.config.model import Config
from slipway.config.problems import Problem, error
from slipway.config.stack_file import find_stack_file, read_stack_file
from slipway.errors import SlipwayError
from slipway.platforms.parse import parse
from slipway.runtime.workspace import Workspace


def _examine(
    stack: str | None, file: Path | None, skip: Sequence[str], *, online: bool
) -> tuple[Config | None, list[Problem]]:
    if unknown := [name for name in skip if name not in SKIPPABLE]:
        cause = f"there is no check {unknown[0]!r} that can be skipped."
        return None, [error("value", "--skip", cause, f"Use any of: {', '.join(SKIPPABLE)}.")]
    try:
        keys: dict[str, Any] = read_stack_file(file or find_stack_file(stack or ""))
        if online:
            from slipway.cli.online import decrypted

            keys = decrypted(keys, stack)
        parsed = parse(keys)
    except SlipwayError as failure:
        return None, [error("file", "config", failure.cause, failure.fix)]
    problems = [it for it in parsed.problems if it.severity == "error" or it.check not in skip]
    if online and (config := parsed.config):
        from slipway.cli.online import preflight

        skipping = config.preflight.model_copy(update={"skip": list(dict.fromkeys([*config.preflight.skip, *skip]))})
        problems += preflight(replace(parsed, config=config.model_copy(update={"preflight": skipping})), stack)
    return parsed.config, problems


def print_problems(problems: Sequence[Problem], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr, soft_wrap=True, highlight=False)
    for problem in problems:
        colour = "bold red" if problem.severity == "error" else "yellow"
        console.print(Text.assemble((problem.severity, colour), " ", str(problem).encode(errors="replace").decode()))


def for_the_user(problems: Sequence[Problem], stack: str | None) -> list[Problem]:
    """Errors first, and with the stack's name in commands."""
    workspace = Workspace(stack) if stack else Workspace()
    return [
        replace(it, message=workspace.named(it.message), fix=workspace.named(it.fix))
        for it in sorted(problems, key=lambda problem: problem.severity)
    ]


def run_check(
    stack: str | None, file: Path | None, *, as_json: bool, online: bool = False, skip: Sequence[str] = ()
) -> int:
    names = [name.strip().lower() for listed in skip for name in listed.split(",")]
    config, problems = _examine(stack, file, names, online=online)
    problems = for_the_user(problems, stack)
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        settings = config and config.model_dump(mode="json", by_alias=True)
        print(json.dumps({"ok": not errors, "problems": list(map(asdict, problems)), "config": settings}, indent=2))
    else:
        print_problems(problems)
        print(f"{'Not OK' if errors else 'OK'}. Errors: {errors}. Warnings: {len(problems) - errors}.")
    return 1 if errors else 0
