"""What a new project holds."""

import os
import re
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from slipway.cli.init.draft import Draft
from slipway.cli.init.origin import Origin
from slipway.runtime import extras

VENV = ".venv"  # Stored commands name it, and a destroy runs them without the program.
IGNORE = ".gitignore"
IGNORED = (VENV, "__pycache__/", "*.kubeconfig")  # A kubeconfig holds a token.
KEPT = (VENV, IGNORE)  # A folder may have this file already.
# Pulumi takes any of the first three for the project's file.
ALWAYS = ("Pulumi.yaml", "Pulumi.yml", "Pulumi.json", "__main__.py", "requirements.txt")

_PULUMI = """name: "{name}"
runtime:
  name: python
  options:
    toolchain: pip # Or a uv.lock or poetry.lock in a folder above would choose it.
    virtualenv: {venv} # Slipway's steps look for their Python here.
stackConfigDir: stacks
"""


def name_for(folder: Path) -> str:
    """Each project gets its own name, or two projects' `dev` stacks would be one stack in a shared backend."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", folder.resolve().name).strip("-.")[:80]
    # A project's name is also the prefix of its config keys.
    return f"slipway-{name}".rstrip("-") if name.lower() in ("", "pulumi", "command", *extras.MODULES) else name


def files(folder: Path, draft: Draft, origin: Origin) -> dict[str, bytes]:
    texts = {
        "Pulumi.yaml": _PULUMI.format(name=name_for(folder), venv=VENV),
        "__main__.py": "from slipway.components.program import main\n\nmain()\n",
        "requirements.txt": _requirements(origin, draft.provider),
        f"stacks/{draft.template.name}": draft.text(),
    }
    if not os.path.lexists(folder / IGNORE):
        texts[IGNORE] = "".join(f"{pattern}\n" for pattern in IGNORED)
    return {name: text.encode() for name, text in texts.items()} | origin.files


def environment(provider: str | None) -> Path | None:
    """The virtualenv that runs this, if the project can use it as it is. Pulumi asks its pip for the plugins."""
    usable = sys.prefix != sys.base_prefix and find_spec("pip") and not extras.missing(provider)
    return Path(sys.prefix).resolve() if usable else None


def _requirements(origin: Origin, provider: str | None) -> str:
    lines = ["# Slipway is on no package index: a bare `slipway` there is somebody else's.", origin.requirement]
    lines.append("# The providers' versions go into state, so everybody should have the same.")
    for package in ("pulumi", "pulumi-command", *([f"pulumi-{provider}"] if provider else [])):
        lines += [f"{package}=={found.version}" for found in distributions(name=package)][:1]
    return "\n".join(lines) + "\n"
