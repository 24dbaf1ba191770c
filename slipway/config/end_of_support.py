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
# OKE dates the end of a minor only once it offers the third one after it.
_OKE = {30: date(2025, 7, 21), 31: date(2025, 11, 25), 32: date(2026, 5, 28), 33: date(2026, 8, 10)}
# After these dates EKS charges six times as much for the control plane.
_EKS = {
    30: date(2025, 7, 23),
    31: date(2025, 11, 26),
    32: date(2026, 3, 23),
    33: date(2026, 7, 29),
    34: date(2026, 12, 2),
    35: date(2027, 3, 27),
}
_OWN = {"oke": _OKE, "eks": _EKS}
_PATH = "kubernetes.version"


def check(config: Config, today: date) -> Iterator[Problem]:
    minor, on_oke = config.kubernetes.minor, config.platform == "oke"
    current = min((it for it, end in _UPSTREAM.items() if end >= today), default=max(_UPSTREAM) + 1)
    fix = f'Use "1.{current}" or later.'
    if minor > max(_UPSTREAM):
        message = f"1.{minor} is newer than this release of Slipway knows, so it may not exist or work."
        yield warning("support", _PATH, message, f'Check it for a typo. The newest known is "1.{max(_UPSTREAM)}".')
    elif minor < min(_UPSTREAM):
        yield warning("support", _PATH, f"1.{minor} left standard support before 1.{min(_UPSTREAM)} did.", fix)
    elif end := _OWN.get(config.platform, {}).get(minor):
        if end < today:
            message = f"{config.platform.upper()}'s standard support for 1.{minor} ended on {end}."
            yield warning("support", _PATH, message, fix)
    elif _UPSTREAM[minor] < today:
        rest = f"OKE's ends 30 days after it offers 1.{minor + 3}" if on_oke else "it gets no more security fixes"
        yield warning("support", _PATH, f"upstream support for 1.{minor} ended on {_UPSTREAM[minor]}; {rest}.", fix)
