"""When each Kubernetes minor leaves standard support."""

from collections.abc import Iterator
from datetime import date

from slipway.config.model import Config
from slipway.config.problems import Problem, warning

# From kubernetes.io/releases.
_UPSTREAM = {
    30: date(2025, 7, 15),
    31: date(2025, 11, 11),
    32: date(2026, 2, 28),
    33: date(2026, 6, 28),
    34: date(2026, 10, 27),
    35: date(2027, 2, 28),
    36: date(2027, 6, 28),
    37: date(2027, 10, 28),
}
_PATH = "kubernetes.version"


def check(config: Config, today: date) -> Iterator[Problem]:
    minor, platform = config.kubernetes.minor, config.platform
    current = min((it for it, end in _UPSTREAM.items() if end >= today), default=max(_UPSTREAM) + 1)
    fix = f'Use "1.{current}" or later.'
    if minor > max(_UPSTREAM):
        message = f"1.{minor} is newer than this release of Slipway knows, so it may not exist or work."
        yield warning("support", _PATH, message, f'Check it for a typo. The newest known is "1.{max(_UPSTREAM)}".')
    elif minor < min(_UPSTREAM):
        yield warning("support", _PATH, f"1.{minor} left standard support before 1.{min(_UPSTREAM)} did.", fix)
    elif end := platform.support_ends.get(minor):
        if end < today:
            message = f"{platform.title}'s standard support for 1.{minor} ended on {end}."
            yield warning("support", _PATH, message, fix)
    elif _UPSTREAM[minor] < today:
        rest = platform.after_upstream.format(third_next=minor + 3)
        yield warning("support", _PATH, f"upstream support for 1.{minor} ended on {_UPSTREAM[minor]}; {rest}.", fix)
