"""Why a pod does not start."""

import re
from collections.abc import Sequence

from slipway.gates.wait import HOPELESS, NotYet
from slipway.kubernetes.objects import Event, Pod, Workload, condition, is_ready

_STUCK_PATIENCE = 300
_NO_SUCH_IMAGE = re.compile("not found|manifest unknown|access denied")


def describe(namespace: str) -> str:
    return f"Look at the pods: `slipway ssh -s STACK admin -- kubectl describe pods -n {namespace}`."


def stuck(pods: list[Pod], namespace: str) -> NotYet | None:
    """Of the pods that cannot go on, the one with the least hope."""
    seen = [found for pod in pods if not pod["metadata"].get("deletionTimestamp") and (found := _why(pod, namespace))]
    return min(seen, key=lambda it: it.patience or _STUCK_PATIENCE, default=None)


def slow(pods: list[Pod], events: Sequence[Event], namespace: str) -> NotYet | None:
    """A pod whose status shows no fault, as when a volume does not mount or a readiness check fails."""
    for pod in pods:
        if not is_ready(pod) and not pod["metadata"].get("deletionTimestamp") and (said := complaint(pod, events)):
            return NotYet(f"{pod['metadata']['name']} is not ready yet: {said}", describe(namespace))
    return None


def complaint(item: Pod | Workload, events: Sequence[Event]) -> str:
    own = [
        it for it in events if it["type"] == "Warning" and it["involvedObject"].get("uid") == item["metadata"]["uid"]
    ]
    return max(own, key=lambda it: it.get("lastTimestamp") or "").get("message", "").strip() if own else ""


def _why(pod: Pod, namespace: str) -> NotYet | None:
    name, status = pod["metadata"]["name"], pod["status"]
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        return NotYet(f"{name} has no node: {scheduled.get('message')}", describe(namespace), _STUCK_PATIENCE)
    for container in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        waiting, image = container["state"].get("waiting", {}), container["image"]
        reason, message = waiting.get("reason", ""), waiting.get("message", "")
        pulling = reason in ("ErrImagePull", "ImagePullBackOff")
        if reason == "InvalidImageName" or (pulling and _NO_SUCH_IMAGE.search(message)):
            saw = f"{name} needs {image}, which its registry does not have or does not share"
            return NotYet(saw, "Correct the image's name, or put it in the registry that nodes use.", HOPELESS)
        if reason == "ImageInspectError" and "short name" in message:
            saw = f"{name} needs {image}, whose name lacks a registry"
            return NotYet(saw, "Put one before it, such as docker.io/.", HOPELESS)
        if pulling or reason == "ErrImageNeverPull":
            return NotYet(f"{name} cannot pull {image}", describe(namespace), _STUCK_PATIENCE)
        if reason in ("CreateContainerConfigError", "CreateContainerError"):
            return NotYet(f"{name} cannot start {image}: {message}", describe(namespace), _STUCK_PATIENCE)
        # By its last end, since a crash loop passes through every state.
        ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated")
        if ended and not container.get("ready") and (ended["exitCode"] or container.get("restartCount")):
            saw = f"{name} cannot run {image}: it exits with status {ended['exitCode']} ({ended.get('reason')})"
            logs = f"kubectl logs -n {namespace} {name} -c {container['name']}"
            return NotYet(saw, f"Read its log: `slipway ssh -s STACK admin -- {logs}`.", _STUCK_PATIENCE)
    return None
