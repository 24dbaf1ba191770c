"""The stack that this process works on, and its folder for what is not state: gate history, bundles and notices."""

from pathlib import Path

_PLACEHOLDER = "STACK"
_stack = _PLACEHOLDER


def use(stack: str) -> None:
    global _stack
    _stack = stack


def stack() -> str:
    return _stack


def in_use() -> bool:
    return _stack != _PLACEHOLDER


def named(message: str) -> str:
    """Messages are written with `-s STACK`, so that no probe needs to know the name."""
    return message.replace(f"-s {_PLACEHOLDER}", f"-s {_stack}")


def folder() -> Path:
    """Made on demand, for its owner alone. It ignores itself in git, whatever the project's own rules are."""
    root = Path(".slipway")
    if not root.parent.joinpath("Pulumi.yaml").is_file():
        root = next((it for it in Path.cwd().parents if (it / "Pulumi.yaml").is_file()), Path()) / root
    root.mkdir(mode=0o700, exist_ok=True)
    if not (ignore := root / ".gitignore").exists():
        ignore.write_text("*\n")
    own = root / _stack.rpartition("/")[2]
    own.mkdir(exist_ok=True)
    return own
