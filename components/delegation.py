"""The gate on a public zone's delegation."""

import pulumi

from slipway.components.base import deferred
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.steps import marker
from slipway.config.model import Config
from slipway.gates.delegation import Delegation
from slipway.preflight import dns


def delegation_gate(
    name: str, config: Config, zone: pulumi.Output[str], servers: pulumi.Output[list[str]], opts: pulumi.ResourceOptions
) -> None:
    names = config.dns_names
    probe = deferred(Delegation, zone=names.zone, name_servers=servers, parent_zone=names.parent_zone)
    gate = Gate(name, GateArgs(probe, Deadline.of(config.timeouts, "dns"), [zone]), opts)
    after = opts.merge(pulumi.ResourceOptions(depends_on=[gate]))
    marker(f"{name}-delegated", after, dns.Delegated(zone=names.zone, parent_zone=names.parent_zone).text())
