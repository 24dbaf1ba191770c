"""Which of a node's pods a drain moves, which it spares for now, and which disruption budget holds one back."""

from collections.abc import Mapping, Sequence

from slipway.kubernetes.objects import Budget, Owner, Pod, Requirement, condition, is_ready


def name_of(pod: Pod) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def is_going(pod: Pod) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _owner(pod: Pod) -> Owner:
    return next((it for it in pod["metadata"].get("ownerReferences", []) if it.get("controller")), Owner())


def has_ended(pod: Pod) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def must_move(pod: Pod) -> bool:
    """A Node owns the pods that stand for its static ones."""
    return _owner(pod).get("kind") not in ("DaemonSet", "Node") and not has_ended(pod)


def is_last_replica(pod: Pod, neighbours: Sequence[Pod]) -> bool:
    """Whether it alone would serve, while another replica is on its way. `neighbours` share its namespace.

    Without a budget, which CoreDNS lacks too, a drain would take every replica on the node at once.
    """
    owner, node = _owner(pod), pod["spec"]["nodeName"]
    if owner.get("kind") not in ("ReplicaSet", "StatefulSet") or not is_ready(pod):
        return False
    others = [it for it in neighbours if _owner(it).get("uid") == owner["uid"] and name_of(it) != name_of(pod)]
    serving = [it for it in others if is_ready(it) and not is_going(it)]
    if serving:  # Of several on this node alone, the first stays.
        return all(it["spec"]["nodeName"] == node and name_of(it) > name_of(pod) for it in serving)
    return any(not has_ended(it) and condition(it, "PodScheduled").get("status") != "False" for it in others)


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


def budget_of(pod: Pod, budgets: Sequence[Budget]) -> str:
    """`budgets` are those of the pod's namespace. Empty if none covers it. kubectl does not name it."""
    covering = [budget for budget in budgets if _covers(budget, pod)]
    names = " and ".join(f"{it['metadata']['namespace']}/{it['metadata']['name']}" for it in covering)
    if len(covering) != 1:
        return names and f"the disruption budgets {names}, and Kubernetes evicts no pod that has several"
    status = covering[0].get("status", {})
    healthy, needed = status.get("currentHealthy", 0), status.get("desiredHealthy", 0)
    return f"the disruption budget {names}, which needs {needed} healthy pods and has {healthy}"
