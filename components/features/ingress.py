"""Traefik, and the gate that proves the way to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.features.chart import Chart, ChartArgs
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.config.model import Config
from slipway.kubernetes import traefik
from slipway.kubernetes.probes import workloads


@dataclass(frozen=True)
class IngressArgs:
    config: Config
    access: ClusterAccess
    values: Mapping[str, Any]  # The chart values that place Traefik and tie it to the load balancer.
    address: pulumi.Output[str]
    before_gate: Sequence[pulumi.Resource]
    name_server: pulumi.Input[str] = ""


class Ingress(Component):
    def __init__(self, name: str, args: IngressArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:Ingress", name, opts)
        config = args.config
        deadline = None if config.kubernetes.cni == "none" else Deadline.of(config.timeouts, "ingress")
        release = deferred(traefik.release, platform_values=args.values)
        chart = Chart(f"{name}-traefik", ChartArgs(args.access, release, deadline), self.child())
        if deadline:
            where = {"apps_domain": config.dns_names.apps, "address": args.address, "name_server": args.name_server}
            probe = deferred(workloads.Ingress, admin=args.access.admin, **where)
            gate = GateArgs(probe, deadline, chart.revision, passes=3)
            Gate(name, gate, self.after(chart, *args.before_gate))
        self.register_outputs({})
