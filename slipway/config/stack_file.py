"""Reads a stack file as Pulumi would, without needing Pulumi."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slipway.config.document import Ambiguous, load
from slipway.config.scalars import Misread
from slipway.config.tree import MAX_BYTES, decoded
from slipway.config.values import Opened, is_encrypted
from slipway.errors import SlipwayError


def find_project() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "Pulumi.yaml").is_file():
            return folder
    raise SlipwayError("There is no Pulumi.yaml here or above.", "Run this inside the project's folder.")


def _stacks_folder() -> Path:
    project = find_project()
    return project / str(_document(project / "Pulumi.yaml").get("stackConfigDir", "."))


def stack_files() -> dict[str, Path]:
    return {file.stem.removeprefix("Pulumi."): file for file in _stacks_folder().glob("Pulumi.*.yaml")}


def find_stack_file(stack: str) -> Path:
    files, name = stack_files(), stack.rpartition("/")[2]
    if name not in files:
        fix = f"Create it, or name one of: {', '.join(sorted(files))}."
        raise SlipwayError(f"There is no {_stacks_folder() / f'Pulumi.{name}.yaml'}.", fix)
    return files[name]


def read_stack_file(path: Path) -> dict[str, Any]:
    """The file's config, by full key (`slipway:name`, `oci:region`)."""
    document = _document(path)
    config = document.get("config")
    if not isinstance(config, dict):
        fix = "Put the settings under `config:`, as the shipped stacks do."
        raise SlipwayError(f"{path} has no `config:` map.", fix)
    if outside := [key for key in document if ":" in key]:
        raise Ambiguous(f"{path}: Pulumi ignores what is outside `config:`: {', '.join(outside[:9])}.", "Indent it.")
    keys = {}
    for key, value in config.items():
        full = key.replace(":config:", ":", 1) if ":" in key else f"slipway:{key}"
        if full in keys:
            raise Ambiguous(f"{path}: {full} is set under two spellings, and Pulumi keeps either.", "Remove one.")
        keys[full] = value
    return keys


def as_written(keys: Mapping[str, Any], stack: str) -> dict[str, Any]:
    """The keys that Pulumi gave the program, with what it respelt or decrypted marked, as only the file shows it."""
    try:
        written = read_stack_file(find_stack_file(stack))
    except Ambiguous:
        raise
    except SlipwayError:
        return dict(keys)  # Pulumi has the config from elsewhere, as with --config-file.
    return {
        key: _marked(decoded(value) if key.startswith("slipway:") else value, written.get(key))
        for key, value in keys.items()
    }


def _marked(given: Any, written: Any) -> Any:
    if isinstance(written, Misread) and given in (written.number, str(written.number)):
        return written
    if is_encrypted(written) and isinstance(given, str):
        return Opened(given)
    if isinstance(given, dict) and isinstance(written, dict):
        return {key: _marked(value, written.get(key)) for key, value in given.items()}
    if isinstance(given, list) and isinstance(written, list) and len(given) == len(written):
        return list(map(_marked, given, written))
    return given


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise SlipwayError(f"Cannot read {path}: {problem.strerror}.", "Check the path.") from None
    if len(content) > MAX_BYTES:
        raise SlipwayError(f"{path} is larger than 1 MiB.", "Check that this is the stack file.")
    document = load(content, str(path))
    return document if isinstance(document, dict) else {}
