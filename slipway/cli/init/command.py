"""slipway init"""

import os
import re
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path

import typer

from slipway.cli.check import for_the_user, print_problems
from slipway.cli.init import origin, project, templates, writing
from slipway.cli.init.draft import VIRTUAL_IP, Draft, Key
from slipway.cli.init.inventory import endpoint
from slipway.cli.init.inventory.convert import carry_over
from slipway.cli.init.questions import NAME, Flags, answered, examples_left, questions
from slipway.errors import SlipwayError
from slipway.runtime.project import FILES
from slipway.runtime.workspace import Workspace


def run_init(folder: Path, stack: str | None, flags: Flags, *, ask: bool, called: str | None = None) -> None:
    existing = next((folder / name for name in FILES if os.path.isfile(folder / name)), None)  # noqa: PTH113 (Path's raises.)
    if not existing:
        writing.refuse_taken(folder, project.ALWAYS)
    if called is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", called):
        raise SlipwayError(f"--as: {called!r} is not a stack's name.", "Use letters, digits, '-', '_' and '.'.")
    draft = Draft(_template(stack, flags, ask=ask), called=called)
    if existing:
        project.refuse_to_extend(existing, draft)
    if called and flags.name is None:  # Two clusters of one name could not share an account.
        draft = answered(draft, NAME, re.sub(r"[_.]", "-", called.lower()))
    if flags.inventory:
        draft, report = carry_over(flags.inventory, draft, flags)
        print(report)
    given = flags.answers(draft)
    for key, text in given.items():
        draft = answered(draft, key, text)
    if endpoint.is_missing(draft):
        draft = _with_virtual_ip(draft, ask=ask)
    if _has_errors(draft):
        fix = f"Change {'the inventory or ' * bool(flags.inventory)}the flags, and run this again."
        raise SlipwayError("The answers have errors, so nothing was created.", fix)
    if ask:
        draft = _interview(draft, given)

    (_add_stack if existing else _make_project)(existing or folder, draft)


def _template(stack: str | None, flags: Flags, *, ask: bool) -> Path:
    if not flags.inventory:
        return _choose_stack() if ask and stack is None else templates.find(stack or templates.DEFAULT)
    metal = templates.find(templates.METAL)
    if stack and templates.find(stack) != metal:
        cause = f"--inventory lists existing machines, and {stack} makes its own."
        raise SlipwayError(cause, "Leave --stack out. To name the new stack, use --as.")
    if flags.hosts:
        raise SlipwayError("--host and --inventory both give the hosts.", "Put that address in the inventory.")
    return metal


def _with_virtual_ip(draft: Draft, *, ask: bool) -> Draft:
    if not ask:
        cause = "Several hosts would serve the API, and the inventory gives no address for them to share."
        raise SlipwayError(cause, "Add --virtual-ip with a free IPv4 address in their subnet.")
    while True:
        tried = answered(draft, VIRTUAL_IP, typer.prompt("A free address in the hosts' subnet, as the virtual IP"))
        # No answer here could fix the other errors.
        if not (errors := [it for it in tried.errors() if it.path == "loadBalancer.virtualIp"]):
            return tried
        print_problems(errors)


def _add_stack(project_file: Path, draft: Draft) -> None:
    folder, (name, content) = project_file.parent, project.stack_file(project_file, draft)
    writing.write(folder, {name: content}, {})
    print(f"Wrote {name} in {folder}.")
    _say_what_is_left(draft, name)
    for lack in project.lacks(folder, draft):
        print(lack)
    _say_what_is_next(folder, draft.stack, ready=(folder / project.VENV).exists())


def _say_what_is_left(draft: Draft, file: str) -> None:
    print_problems(for_the_user(draft.problems(), Workspace()))
    if left := examples_left(draft):
        print(f"These still hold examples, to replace in {file}: {', '.join(left)}.")


def _make_project(folder: Path, draft: Draft) -> None:
    source = origin.origin_of(origin.installed(), draft.provider)
    had = {name for name in project.KEPT if os.path.lexists(folder / name)}
    files, environment = project.files(folder, draft, source), project.environment(draft.provider)
    writing.write(folder, files, {project.VENV: environment} if environment and project.VENV not in had else {})

    print(f"Wrote {', '.join(files)} in {folder}.")
    _say_what_is_left(draft, f"stacks/Pulumi.{draft.stack}.yaml")
    if project.IGNORE in had and (added := writing.add_lines(folder / project.IGNORE, project.IGNORED)):
        print(f"Your {project.IGNORE} was kept, and now ignores {', '.join(added)} too.")
    if source.is_local:
        print("requirements.txt names a folder on this machine. For colleagues, put Slipway's git URL there.")
    _say_what_is_next(folder, draft.stack, ready=bool(environment) and (folder / project.VENV).resolve() == environment)


def _has_errors(draft: Draft) -> bool:
    errors = draft.errors()
    print_problems(errors)
    return bool(errors)


def _choose_stack() -> Path:
    for name, file in templates.shipped().items():
        print(f"  {name:9} {templates.summary(file)}")
    while True:
        try:
            return templates.find(typer.prompt("The stack to start from", templates.DEFAULT))
        except SlipwayError as failure:
            print(failure)


def _interview(draft: Draft, settled: Collection[Key]) -> Draft:
    """One question at a time, since an answer can bring up another."""
    done = set(settled)
    while question := next((it for it in questions(draft) if it[0] not in done), None):
        key, words = question
        now = draft.get(key) or ""
        default = ", ".join(now) if isinstance(now, list) else now
        text = typer.prompt(words, default, show_default=bool(default)).strip()
        tried = draft if text in ("", default) else answered(draft, key, text)
        if not _has_errors(tried):
            draft, done = tried, done | {key}
    return draft


def _say_what_is_next(folder: Path, stack: str, *, ready: bool) -> None:
    commands = [] if folder.resolve() == Path.cwd() else [f"cd {shlex.quote(str(folder))}"]
    commands += [] if ready else [f"pulumi install    # Fills {project.VENV} from requirements.txt."]
    commands += [f"pulumi stack init {stack}", f"{project.VENV}/bin/slipway check -s {stack} --online"]
    if shutil.which("pulumi") is None:
        print("`pulumi` is not on PATH. Install it: https://www.pulumi.com/docs/install/")
    print("\nNext:", *commands, f"pulumi up -s {stack}", sep="\n  ")
