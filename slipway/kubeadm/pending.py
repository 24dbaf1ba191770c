"""What the next `up` changes on a cluster that an earlier release built, with no edit of its config."""

from collections.abc import Iterator

from slipway.config.problems import Problem, warning
from slipway.kubeadm import live
from slipway.runtime.state import State

HARDENED_RECORD = "kubeadm-hardened"


def warnings(state: State) -> Iterator[Problem]:
    if live.founders(state) is None or state.records(HARDENED_RECORD):
        return
    yield warning(
        "change",
        "kubernetes",
        "the next `up` hardens this cluster, and replaces no host. It restarts each kubelet in turn, with a signed "
        "certificate and with memory and CPU reserved, and then each control plane, which with only one pauses the "
        "API. Pods' tokens then last an hour and not a year, so a program that reads its token only once loses access.",
        'To find such programs, look for "stale-token" in /var/log/kubernetes/audit on the control planes, and update '
        "their Kubernetes client. CHANGELOG.md has the rest.",
    )
