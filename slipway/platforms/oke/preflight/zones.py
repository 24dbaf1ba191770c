"""The account's public DNS zones: the parent must be there, and the cluster's own must not."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from slipway.config.problems import Problem, error
from slipway.errors import SettingError
from slipway.names import DnsNames
from slipway.oci.api import Api, Memo, calling, found

if TYPE_CHECKING:
    from oci.dns.models import Zone


class PublicZones:
    def __init__(self, api: Api, names: DnsNames) -> None:
        self._api, self._names, self._memo = api, names, Memo()

    def parent(self) -> "Zone":
        return self._memo.get(self._parent)

    def parent_name_servers(self) -> Sequence[str]:
        return [server.hostname.removesuffix(".") for server in self.parent().nameservers]

    def taken(self) -> Iterator[Problem]:
        if zone := self._zone(self._names.zone):
            message = f"the account already has a public zone {zone.name} ({zone.id}), which this stack did not make."
            yield error("delegation", "name", message, "Choose another name or dns.baseDomain, or delete that zone.")

    def _parent(self) -> "Zone":
        name = str(self._names.parent_zone)
        zone = self._zone(name)
        if zone is None:
            with calling("list DNS zones"):  # Whoever is refused this is told nothing by a 404.
                self._api.dns.list_zones(self._api.tenancy_id, limit=1)
            fix = "Name a zone of this tenancy, or set it to `manual` and add the NS records yourself."
            raise SettingError("dns.parentZone", f"the tenancy has no public zone {name}.", fix)
        if zone.zone_type != "PRIMARY":
            fix = "Set it to `manual`, and add the NS records on its primary server."
            raise SettingError("dns.parentZone", f"{name} is a secondary zone, whose records OCI cannot edit.", fix)
        return zone

    def _zone(self, name: str) -> "Zone | None":
        zone: Zone | None = found("read a DNS zone", self._api.dns.get_zone, name, scope="GLOBAL")
        return zone if zone and zone.lifecycle_state != "DELETED" else None
