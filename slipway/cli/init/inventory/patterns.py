"""The hosts that a pattern such as `node[01:09:2].example.com:2222` stands for."""

import re
from collections.abc import Iterator
from itertools import islice, product
from math import prod
from string import ascii_letters

from slipway.config.tree import MAX_ENTRIES
from slipway.config.values import retyping
from slipway.errors import SlipwayError

_RANGE = re.compile(r"\[([^][]*)\]")
_PATTERN = re.compile(r"((?:[\w.-]|\[[\w:-]*\])+)(?::([0-9]+))?")
_IPV6 = re.compile(r"[0-9a-fA-F]*(:[0-9a-fA-F]*){2,7}")


def expand(pattern: str, place: str) -> tuple[list[str], str | None]:
    """The names, and the port."""
    if bracketed := re.fullmatch(r"\[([\w.-]+|[0-9a-fA-F]*(?::[0-9a-fA-F]*){2,7})\]:([0-9]+)", pattern):
        return [bracketed[1]], bracketed[2]
    if _IPV6.fullmatch(pattern):
        return [pattern], None
    if not (found := _PATTERN.fullmatch(pattern)):
        # The text is not quoted, since it may be a misplaced password.
        fix = "Write NAME or NAME:PORT, with ranges such as [01:10]. A group's variables go in its `vars`."
        raise SlipwayError(f"{place}: this is not a host's name.", retyping(pattern) or fix)
    parts = [
        list(islice(_range(part, place), MAX_ENTRIES + 1)) if index % 2 else [part]
        for index, part in enumerate(_RANGE.split(found[1]))
    ]
    if prod(map(len, parts)) > MAX_ENTRIES:
        raise SlipwayError(f"{place}: {pattern} stands for over {MAX_ENTRIES:,} hosts.", "Narrow the range.")
    return list(map("".join, product(*parts))), found[2]


def _range(bounds: str, place: str) -> Iterator[str]:
    fix = "Write [FIRST:LAST] or [FIRST:LAST:STEP], in rising order: [1:10], [01:10:2] or [a:f]."
    found = re.fullmatch(r"(?:([0-9]{0,18}):([0-9]{1,18})|([a-zA-Z]):([a-zA-Z]))(?::0*([1-9][0-9]{0,17}))?", bounds)
    if not found:
        raise SlipwayError(f"{place}: [{bounds}] is not a range of hosts.", fix)
    first, last, first_letter, last_letter, step = found.groups()
    start, end = map(ascii_letters.index, (first_letter, last_letter)) if first_letter else (int(first or 0), int(last))
    if start > end:
        raise SlipwayError(f"{place}: the range [{bounds}] runs backwards.", fix)
    width = len(first) if first and first != "0" and first.startswith("0") else 0
    if width and width != len(last):
        raise SlipwayError(f"{place}: the ends of [{bounds}] differ in width.", "Pad both alike, as in [001:100].")
    for number in range(start, end + 1, int(step or 1)):
        yield ascii_letters[number] if first_letter else str(number).zfill(width)
