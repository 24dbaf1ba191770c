"""Which disruption budget holds a pod back. kubectl does not pass on the name that the API gives."""

from collections.abc import Mapping, Sequence

from slipway.kubernetes.objects import Budget, Pod, Requirement


def _meets(labels: Mapping[str, str], rule: Requirement) -> bool:
    operator, key = rule["operator"], rule["key"]
    found = key in labels if operator in ("Exists", "DoesNotExist") else labels.get(key) in rule["values"]
    return found == (operator in ("Exists", "In"))


def _covers(budget: Budget, pod: Pod) -> bool:
    labels, selector = pod["metadata"].get("labels", {}), budget["spec"].get("selector")
    return (
        selector is not None
        and selector.get("matchLabels", {}).items() <= labels.items()
        and all(_meets(labels, rule) for rule in selector.get("matchExpressions", []))
    )


def describe(pod: Pod, budgets: Sequence[Budget]) -> str:
    """`budgets` are those of the pod's namespace. Empty if none covers it."""
    covering = [budget for budget in budgets if _covers(budget, pod)]
    names = " and ".join(f"{it['metadata']['namespace']}/{it['metadata']['name']}" for it in covering)
    if len(covering) != 1:
        return names and f"the disruption budgets {names}, and Kubernetes evicts no pod that has several"
    status = covering[0].get("status", {})
    healthy, needed = status.get("currentHealthy", 0), status.get("desiredHealthy", 0)
    return f"the disruption budget {names}, which needs {needed} healthy pods and has {healthy}"
