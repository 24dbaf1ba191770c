"""The user's own files for the install."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from slipway.errors import SettingError
from slipway.platforms.aws_okd.manifests import EDITED

_SUFFIXES = (".yaml", ".yml", ".json")  # The installer passes over any other file in silence.


def read(paths: Sequence[str]) -> dict[str, bytes]:
    """By their place in the installer's folder."""
    found: dict[str, bytes] = {}
    try:
        for place, file in (pair for path in paths for pair in _files(Path(path).expanduser())):
            if place in found:
                raise _refusal(f"two of these files are named {file.name}.", "Rename one.")
            found[place] = file.read_bytes()
            if place.startswith("manifests/"):
                _check(file, found[place])
    except OSError as problem:
        fix = "Name a file or a folder, from the project's root."
        raise _refusal(f"{problem.filename} cannot be read: {problem.strerror}.", fix) from None
    return found


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    if (path / "manifests").is_dir():  # As ccoctl writes it, with the key that signs the operators' tokens.
        yield from ((f"tls/{file.name}", file) for file in sorted(path.glob("tls/*")))
        path /= "manifests"
    files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise _refusal(f"the folder {path} holds no manifest.", f"Their names must end in {', '.join(_SUFFIXES)}.")
    yield from ((f"manifests/{file.name}", file) for file in files)


def _check(file: Path, content: bytes) -> None:
    if file.suffix not in _SUFFIXES:
        raise _refusal(f"the installer would ignore {file}.", f"End its name in one of {', '.join(_SUFFIXES)}.")
    if file.name in EDITED:
        raise _refusal(f"{file} would replace a manifest that Slipway writes.", "Leave it out.")
    try:
        documents = [it for it in yaml.safe_load_all(content) if it is not None]
    except (yaml.YAMLError, ValueError):  # Its words would quote the file, which may hold a secret.
        raise _refusal(f"{file} is neither YAML nor JSON.", "Correct it.") from None
    if len(documents) > 1:
        raise _refusal(f"the install would apply only the first document of {file}.", "Give each a file of its own.")
    if not any(isinstance(it, dict) and {"apiVersion", "kind"} <= it.keys() for it in documents):
        raise _refusal(f"{file} is no Kubernetes manifest.", "It needs apiVersion and kind.")


def _refusal(cause: str, fix: str) -> SettingError:
    return SettingError("okd.manifests", cause, fix, check="installer")
