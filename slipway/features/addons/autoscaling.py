"""The probe of the cluster autoscaler. Its pod is Ready before it has made a call, so only its own report counts."""

import re

from slipway.config.short_names import AUTOSCALER, SYSTEM
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubernetes.kubectl import kubectl
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.kubernetes.probes.workloads import Running

_REPORT = ("configmap", "cluster-autoscaler-status", f"--namespace={SYSTEM}", "--ignore-not-found")


class Autoscaling(ClusterProbe):
    groups: dict[str, str]  # The cloud's name or ID, by pool.

    def inspect(self) -> Observation:
        status = kubectl(self.admin, "get", *_REPORT, "--output=jsonpath={.data.status}")
        running = re.search(r"(?m)^autoscalerStatus: Running$", status)
        if not (unseen := [pool for pool, group in self.groups.items() if not running or group not in status]):
            return Ready(f"the autoscaler watches {', '.join(self.groups)}")
        pod = Running(admin=self.admin, namespace=SYSTEM, names=[AUTOSCALER]).inspect()
        log = f"`slipway ssh -s STACK admin -- kubectl logs -n {SYSTEM} deployment/{AUTOSCALER}`"
        saw = f"the autoscaler does not report the pool {unseen[0]}" + (
            "" if isinstance(pod, Ready) else f": {pod.saw}"
        )
        # EKS hands a pod its role only when it is made, and may not have known of the association yet.
        again = "If it finds no credentials, delete its pod."
        fix = f"New rights can take minutes to apply. See what the cloud tells it: {log}. {again}"
        return NotYet(saw, fix, link="identity")
