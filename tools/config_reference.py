"""Prints docs/config.md: `make docs`."""

from pathlib import Path
from typing import get_args

from pydantic.fields import FieldInfo

from slipway.aws.credentials import PROVIDER_KEYS as AWS_KEYS
from slipway.config import tree
from slipway.config.schema import needs, settings
from slipway.config.values import Duration
from slipway.oci.credentials import PROVIDER_KEYS as OCI_KEYS
from slipway.platforms import registry

_PAGE = Path(__file__).with_suffix(".tpl")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if get_args(Duration)[1] in field.metadata:
        return f"`{field.default // 60}m`" if field.default % 3600 else f"`{field.default // 3600}h`"
    if field.default in (None, [], {}):
        return ""
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


def _platforms(path: tuple[str, ...]) -> str:
    return ", ".join(name for name, it in registry.by_name().items() if it.has(needs()[path])) if needs()[path] else ""


def render() -> str:
    rows = [
        f"| `{'.'.join(path)}` | {_platforms(path)} | {_default(field)} | {field.description} |"
        for path, field in settings()
        if field.description
    ]
    return _PAGE.read_text().format(
        limits=tree,
        platforms=", ".join(f"`{name}`" for name in registry.by_name()),
        rows="\n".join(rows),
        oci=", ".join(f"`oci:{key}`" for key in OCI_KEYS),
        aws=", ".join(f"`aws:{key}`" for key in AWS_KEYS),
    )


if __name__ == "__main__":
    print(render(), end="")
