"""Takes credentials out of text that leaves the machine."""

import re
from collections.abc import Iterable, Iterator

_MARK = "[removed]"
_SHORTEST_KNOWN = 6
# Where a pattern has a group, that is the label, and stays.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"(?m)(?:^[A-Za-z0-9+/=]{1,80}\r?\n){1,80}-----END [A-Z ]*PRIVATE KEY-----",  # A log's tail may start in one.
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]+",  # PEM in base64, as kubeconfigs hold it.
        r"eyJ[\w-]{8,}(?:\.[\w-]{8,}){1,2}",
        r"(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w-])",
        r"AGE-SECRET-KEY-1[0-9A-Z]+",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"(://[^/\s:@]{1,200}:)[^/\s@]+(?=@)",
        r"(?i)(authorization[\"']?\s*[:=]\s*|\bbearer )[^\n]+",
        r'("auth"\s*:\s*)"[^"\n]+"',  # A pull secret's entries.
        r"(?i)(--(?:token|certificate-key|password) )\S+",
        r"(?i)((?:password|pass_?phrase|token|secret|(?:secret|access|certificate|api|private)[_-]?key|key-data)"
        r"[\"']?[ \t]*[:=][ \t]*)(?:\"[^\"\n]*\"|'[^'\n]*'|[^\s,;&]+)",
    )
]


def redact(text: str, known: Iterable[str] = ()) -> str:
    for secret in known:
        for line in secret.splitlines():
            if len(line) >= _SHORTEST_KNOWN and not line.startswith("-----"):
                text = text.replace(line, _MARK)
    for pattern in _PATTERNS:
        text = pattern.sub(lambda found: (found[1] if found.re.groups else "") + _MARK, text)
    return text


def labelled_secrets(data: object, label: str = "") -> Iterator[str]:
    """The texts in JSON data that `redact` would remove from a line that gives them with their key."""
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else ((label, it) for it in data):
            yield from labelled_secrets(item, key)
    elif isinstance(data, str) and redact(f"{label}=x") != f"{label}=x":
        yield data
