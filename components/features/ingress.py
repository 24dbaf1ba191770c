"""Traefik, and the gate that proves the way to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.features.chart import Chart, ChartArgs
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.kubernetes import traefik
from slipway.kubernetes.probes import workloads


@dataclass(frozen=True)
class IngressArgs:
    access: ClusterAccess
    values: Mapping[str, Any]  # The chart values that place Traefik and tie it to the balancer.
    address: pulumi.Output[str]
    apps_domain: str
    before_gate: Sequence[pulumi.Resource]
    deadline: Deadline | None
    name_server: pulumi.Input[str] = ""


class Ingress(Component):
    def __init__(self, name: str, args: IngressArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:Ingress", name, opts)
        release = deferred(traefik.release, platform_values=args.values)
        chart = Chart(f"{name}-traefik", ChartArgs(args.access, release, args.deadline), self.child())
        if args.deadline:
            probe = deferred(
                workloads.Ingress,
                admin=args.access.admin,
                apps_domain=args.apps_domain,
                address=args.address,
                name_server=args.name_server,
            )
            gate = GateArgs(probe, args.deadline, chart.revision, passes=3)
            Gate(name, gate, self.child(depends_on=[chart, *args.before_gate]))
        self.register_outputs({})
