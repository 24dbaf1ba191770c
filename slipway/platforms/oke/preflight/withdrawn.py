"""What a live stack uses and the region offers no more. It runs on, but OKE could not replace a lost node."""

from collections.abc import Iterator

from slipway.config.problems import Problem, warning
from slipway.platforms.oke.offers import Offers
from slipway.platforms.oke.plan import MachinePlan
from slipway.platforms.oke.preflight.changes import Changes


def version(plan: MachinePlan, changes: Changes, offered: Offers) -> Iterator[Problem]:
    if not (changes.cluster or changes.upgrade) and plan.version not in offered.versions:
        message = f"the cluster runs {plan.version}, which OKE no longer offers here."
        yield warning("versions", "kubernetes.version", message, f"Plan a move to: {', '.join(offered.versions)}.")


def machines(plan: MachinePlan, changes: Changes, offered: Offers) -> Iterator[Problem]:
    live = {role: (host.shape, [host.zone]) for role, host in plan.hosts.items() if role not in changes.hosts}
    live |= {
        f"pools.{name}": (it.shape, list(it.zones)) for name, it in plan.pools.items() if name not in changes.pools
    }
    for path, (name, zones) in live.items():
        on_offer = {zone for shape in offered.shapes if shape.name == name for zone in shape.zones}
        if lacking := [zone for zone in zones if zone not in on_offer]:
            message = f"{name} is live, but no longer offered in {', '.join(lacking)}."
            yield warning("machines", f"{path}.machine", message, "Move to another shape before a machine is lost.")
