"""Mermaid's flowchart syntax. Labels stay text, whatever they hold."""

import re
from collections.abc import Iterable, Iterator

BOX, ROUND, GATE = '["{}"]', '(["{}"])', '{{{{"{}"}}}}'


def _text(label: str) -> str:
    return re.sub(r"[^\w .,:/()\n-]", lambda found: f"#{ord(found[0])};", label).replace("\n", "<br>")


def node(key: str, label: str, shape: str = BOX) -> str:
    return key + shape.format(_text(label))


def edge(source: str, target: str, label: str = "") -> str:
    return f'{source} -- "{_text(label)}" --> {target}' if label else f"{source} --> {target}"


def group(key: str, title: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"subgraph {node(key, title)}"
    yield from (f"  {line}" for line in lines)
    yield "end"


def chart(lines: Iterable[str]) -> str:
    return "\n  ".join(["flowchart TB", *lines])
