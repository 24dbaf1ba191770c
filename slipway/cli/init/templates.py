"""The shipped stacks, as the starting points of a project."""

from pathlib import Path

from slipway.errors import SlipwayError

DEFAULT, METAL = "dev", "metal"


def shipped() -> dict[str, Path]:
    files = sorted(Path(__file__).with_name("stacks").glob("Pulumi.*.yaml"))
    return {file.stem.removeprefix("Pulumi."): file for file in files}


def summary(file: Path) -> str:
    """The first sentence of its opening comment."""
    return file.read_text().partition("\n")[0].removeprefix("# ").partition(". ")[0].removesuffix(".")


def find(name: str) -> Path:
    files = shipped()
    if (file := files.get(name.strip().lower())) is None:
        raise SlipwayError(f"Slipway ships no stack named {name!r}.", f"Start from one of: {', '.join(files)}.")
    return file


def starting_with(incomplete: str) -> list[str]:
    return [name for name in shipped() if name.startswith(incomplete)]
