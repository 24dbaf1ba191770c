"""Service limits and compartment quotas, against what a run would add."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slipway.config.problems import Problem, error
from slipway.errors import SlipwayError
from slipway.oci.api import Api, Memo, OciError, every, read
from slipway.platforms.oke.preflight.demand import Demand, Limit

if TYPE_CHECKING:
    from oci.limits.models import LimitValueSummary, ResourceAvailability

_RAISE = "ask Oracle for more, in the console under Limits, Quotas and Usage"


class Quotas:
    def __init__(self, api: Api, compartment_id: str) -> None:
        self._api, self._compartment_id = api, compartment_id

    def check(self, demand: Demand) -> Iterator[Problem]:
        memo, unread = Memo(), dict[str, OciError]()
        asked = {it: memo.start(self._shortage, it, needed, demand.paths[it]) for it, needed in demand.needed.items()}
        for limit, answer in asked.items():
            try:
                if shortage := answer.result():
                    yield shortage
            except OciError as failure:
                unread[limit.name] = failure
        if unread:
            cause = f"{', '.join(unread)} could not be read. {next(iter(unread.values())).cause}"
            raise SlipwayError(cause, "Ask an administrator for `read resource-availability in tenancy`.")

    def _shortage(self, limit: Limit, needed: int, path: str) -> Problem | None:
        what = f"{limit.unit} in {limit.zone}" if limit.zone else limit.unit
        if limit.per_vcn:
            used, most = 0, self._value(limit)
            if needed <= most:
                return None
        else:
            get, which = self._api.limits.get_resource_availability, (limit.service, limit.name, self._compartment_id)
            room: ResourceAvailability = read("read a limit's usage", get, *which, **_in_zone(limit))
            if room.available is None:
                raise OciError(404, "OCI does not publish this usage.", "")
            if needed <= room.available:
                return None
            quota = room.effective_quota_value
            if quota is not None and quota - room.used <= room.available:
                figures = f"needed {needed}, used {room.used}, limit {quota:.0f}"
                message = f"the compartment's quota {limit.name} leaves too few {what}: {figures}."
                return error("quotas", path, message, "Ask an administrator to raise it, or use another compartment.")
            # `used` is the compartment's share alone, while the limit is the whole tenancy's.
            try:
                most = self._value(limit)
            except OciError:
                most = room.used + room.available
            used = most - room.available
        message = f"the service limit {limit.name} leaves too few {what}: needed {needed}, used {used}, limit {most}."
        less = "use fewer or smaller machines, another shape or other network.zones" if limit.zone else "free some"
        return error("quotas", path, message, f"Either {less}, or {_RAISE}.")

    def _value(self, limit: Limit) -> int:
        which = {"compartment_id": self._api.tenancy_id, "service_name": limit.service, "name": limit.name}
        list_values = self._api.limits.list_limit_values
        values: list[LimitValueSummary] = every("read a service limit", list_values, **which, **_in_zone(limit))
        if not values:
            raise OciError(404, "OCI does not list this limit.", "")
        return int(values[0].value)


def _in_zone(limit: Limit) -> dict[str, str]:
    return {"availability_domain": limit.zone} if limit.zone else {}
