"""How many more vCPUs than now a run has in use at its fullest."""

from collections.abc import Mapping

from slipway.aws.live import LiveState
from slipway.aws.preflight import usage
from slipway.aws.preflight.survey import Survey


def peak(survey: Survey, quota: tuple[str, str], cpus: Mapping[str, int]) -> int:
    """`cpus` are of the new hosts under this quota. A rolled worker is stopped before the next is launched."""
    live = LiveState(survey.request.state).hosts
    rolled = [live[it.name] for it in survey.new.hosts if it.role == "worker" and it.name in live]
    most = now = sum(count for name, count in cpus.items() if name not in {it.name for it in rolled})
    for old in rolled:
        now += cpus.get(old.name, 0)
        most = max(most, now)
        if not old.spot and usage.vcpu_quota(old.machine, spot=False) == quota:
            now -= found.cpus if (found := survey.region.machine_type(old.machine)) else 0
    return most
