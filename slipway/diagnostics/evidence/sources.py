"""Where a stack's bundle comes from."""

from collections.abc import Mapping
from functools import partial

from slipway.gates import evidence
from slipway.kubernetes.probes.cluster import ClusterProbe
from slipway.kubernetes.stored import Stored
from slipway.machines import CloudMachine
from slipway.platforms.contract import Platform
from slipway.scripts import Script


def collect(
    stored: Stored, platform: Platform | None, *, unreached: Mapping[str, CloudMachine], seconds: float
) -> evidence.Collected:
    sources = {}
    if admin := stored.admin:
        script = Script("gather-cluster", evidence.SCRIPT_SECONDS)
        sources["the cluster"] = partial(evidence.parts_of, admin, script, "cluster")
    gates = {f"the gate {it.name}": it.probe.evidence for it in stored.gates if not isinstance(it.probe, ClusterProbe)}
    consoles = {f"the console of {name}": partial(evidence.console, name, it) for name, it in unreached.items()}
    own = platform.evidence(stored) if platform else {}
    return evidence.collect({**sources, **gates, **own, **consoles}, stored.hosts.values(), seconds)
