"""Taints, from the config's `key=value:Effect` to Kubernetes' form."""


def parse_taint(taint: str) -> dict[str, str]:
    pair, _, effect = taint.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, **({"value": value} if value else {}), "effect": effect}
