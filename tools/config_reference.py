"""Prints docs/config.md: `make docs`."""

from pathlib import Path
from typing import get_args

from pydantic.fields import FieldInfo

from slipway.aws.credentials import PROVIDER_KEYS as AWS_KEYS
from slipway.config import limits
from slipway.config.schema import settings
from slipway.config.values import Duration
from slipway.oci.credentials import PROVIDER_KEYS as OCI_KEYS
from slipway.platforms.contract import ONLY_ON

_PAGE = Path(__file__).with_suffix(".tpl")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.metadata == list(get_args(Duration)[1:]):
        return f"`{field.default // 60}m`" if field.default % 3600 else f"`{field.default // 3600}h`"
    if field.default in (None, [], {}):
        return ""
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


def _platforms(path: tuple[str, ...]) -> str:
    parents = [".".join(path[:length]) for length in range(len(path), 0, -1)]
    return next((", ".join(ONLY_ON[parent]) for parent in parents if parent in ONLY_ON), "")


def render() -> str:
    rows = [
        f"| `{'.'.join(path)}` | {_platforms(path)} | {_default(field)} | {field.description} |"
        for path, field in settings()
        if field.description
    ]
    return _PAGE.read_text().format(
        limits=limits,
        rows="\n".join(rows),
        oci=", ".join(f"`oci:{key}`" for key in OCI_KEYS),
        aws=", ".join(f"`aws:{key}`" for key in AWS_KEYS),
    )


if __name__ == "__main__":
    print(render(), end="")
