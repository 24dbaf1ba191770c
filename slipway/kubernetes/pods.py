"""Which of a node's pods a drain moves, and which of them it spares for now."""

from collections.abc import Sequence

from slipway.kubernetes.objects import Owner, Pod, condition, is_ready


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
