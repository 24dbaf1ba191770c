"""The admin host's way into the cluster."""

from dataclasses import dataclass

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.ready_host import UsableHost
from slipway.config.model import Timeouts
from slipway.kubernetes.probes.cluster import KubernetesApi


@dataclass(frozen=True)
class ClusterAccessArgs:
    admin: UsableHost
    cluster_id: pulumi.Output[str]
    kubeconfig: pulumi.CustomResource  # The step that wrote it to the admin host.
    timeouts: Timeouts


class ClusterAccess(Component):
    """Depend on it to come after the kubeconfig and the API gate."""

    def __init__(self, name: str, args: ClusterAccessArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:ClusterAccess", name, opts)
        self.admin = args.admin.ssh
        self.cluster_id = args.cluster_id
        probe = deferred(KubernetesApi, admin=self.admin)
        gate = GateArgs(probe, Deadline.of(args.timeouts, "api"), [args.kubeconfig.id], passes=2)
        Gate(f"{name}-api", gate, self.child(depends_on=[args.admin, args.kubeconfig]))
        self.register_outputs({})
