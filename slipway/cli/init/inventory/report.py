"""What was not carried over, and why. It holds names, and never the value of a variable that Slipway does not read."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable

CARRIED = ""
_OTHER = "Variables that Slipway does not read"
_REASONS = {
    r"ansible_(\w+_)?pass(word)?": "Passwords, since Slipway needs a key and passwordless sudo",
    r"ansible_(ssh_)?connection": "Connection types, since Slipway reaches every host by SSH",
    r"ansible_ssh_(\w+_)?args": "Options of ssh (put a ProxyJump in your SSH config)",
}


def name_of(key: str) -> str:
    """Where YAML lacks the space after a colon, the value is part of the key."""
    return re.split(r"[:=\s](?![^[]*\])", key)[0][:100]


class Report:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._left: dict[str, dict[str, None]] = defaultdict(dict)
        self._outcomes: dict[str, dict[str, str]] = defaultdict(dict)

    def leave(self, reason: str, *names: str) -> None:
        for name in names:
            self._left[reason][name] = None

    def settle(self, variable: str, hosts: Iterable[str], outcome: str | None) -> None:
        """The outcome is CARRIED, a reason, or None for a variable that nothing has read yet."""
        for host in hosts:
            self._outcomes[variable][host] = _reason(variable) if outcome is None else outcome

    def text(self, variables: Iterable[str]) -> str:
        left = defaultdict(list, {reason: list(names) for reason, names in self._left.items()})
        for variable in sorted(variables):
            hosts = defaultdict(list)
            for host, outcome in self._outcomes[variable].items():
                hosts[outcome].append(host)
            for reason in (it for it in hosts or [_reason(variable)] if it != CARRIED):
                left[reason].append(name_of(variable) + (f" (of {', '.join(hosts[reason])})" if len(hosts) > 1 else ""))
        lines = [f"{reason}: {', '.join(left[reason])}." for reason in sorted(left, key=lambda it: it == _OTHER)]
        return "\n".join([*_section("Not carried over:", lines), *_section("Check these:", self.notes)])


def _reason(variable: str) -> str:
    return next((reason for pattern, reason in _REASONS.items() if re.fullmatch(pattern, variable)), _OTHER)


def _section(title: str, lines: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(100, "  - ", "    ", break_long_words=False, break_on_hyphens=False)
    return [title, *(wrapper.fill(line.encode(errors="replace").decode()) for line in lines)] if lines else []
