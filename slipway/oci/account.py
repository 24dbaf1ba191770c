"""Whose the credentials are, and whether the region and the compartment are theirs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slipway.config.problems import Problem, error
from slipway.errors import SettingError
from slipway.oci.api import Api, OciError, found, read
from slipway.oci.credentials import OciSettings
from slipway.oci.state_copy import lost_its_network
from slipway.runtime.state import Record, State

if TYPE_CHECKING:
    from oci.core.models import Service
    from oci.identity.models import Compartment, RegionSubscription

_COMPARTMENT = "account.ociCompartmentId"


class Account(Record):
    """What never changes under a stack. Its state keeps a copy, so that later runs need not ask."""

    resource = "oci-account"

    tenancy_id: str
    compartment_id: str
    region: str
    home_region: str
    services_id: str  # The service gateway's entry for all of the region's services.
    services_label: str

    @staticmethod
    def recorded(state: State) -> "Account | None":
        in_use = any(it.type.startswith("oci:") for it in state.resources) or lost_its_network(state)
        return Account.find(state) if in_use else None


def other_tenancy(recorded: Account | None, tenancy_id: str) -> Iterator[Problem]:
    if recorded and recorded.tenancy_id != tenancy_id:
        message = f"these credentials are for {tenancy_id}, and the stack lives in {recorded.tenancy_id}."
        yield error("account", "oci:configFileProfile", message, "Switch to credentials of the stack's tenancy.")


def home_region(api: Api, settings: OciSettings) -> str | None:
    """None if these credentials may not read it. Refuses a region to which the tenancy does not subscribe."""
    region, subscriptions = settings.require("region"), _subscriptions(api, settings)
    if subscriptions is None:
        return None
    ready = sorted(it.region_name for it in subscriptions if it.status == "READY")
    if region not in ready:
        fix = f"Subscribe to it in the console, under Region management, or use one of: {', '.join(ready)}."
        raise SettingError("oci:region", f"the tenancy does not subscribe to {region}.", fix)
    return next(str(it.region_name) for it in subscriptions if it.is_home_region)


def check_credentials(api: Api, settings: OciSettings) -> list[Problem]:
    _subscriptions(api, settings)
    return []


def _subscriptions(api: Api, settings: OciSettings) -> "list[RegionSubscription] | None":
    """A region without a subscription answers as it does to a wrong key, so the profile's region is asked too."""
    for region in dict.fromkeys((settings.require("region"), settings.profile().get("region"))):
        try:
            if region:
                identity = api.at(region).identity
                return found("list the tenancy's regions", identity.list_region_subscriptions, api.tenancy_id)
        except OciError as failure:
            if failure.status != 401:
                raise
    who = settings.get("user_ocid") or "this machine"
    raise SettingError(
        "oci:configFileProfile",
        f"OCI does not accept the credentials of {who} in {settings.require('region')} (401 NotAuthenticated).",
        "Check that the API key is uploaded or the session fresh, that this machine's clock is right, "
        "and that the tenancy subscribes to the region.",
    )


def oracle_services(api: Api) -> tuple[str, str]:
    services: list[Service] = read("list Oracle's services", api.network.list_services)
    return next((service.id, service.cidr_block) for service in services if service.cidr_block.startswith("all-"))


def check_compartment(api: Api, compartment_id: str) -> None:
    if compartment_id == api.tenancy_id:
        return
    compartment: Compartment | None = found("read the compartment", api.identity.get_compartment, compartment_id)
    if compartment is None:
        # Fails if the 404 was for a missing permission: whoever may read the root may read all below it.
        read("read compartments", api.identity.get_compartment, api.tenancy_id)
        cause = f"the tenancy {api.tenancy_id} has no compartment {compartment_id}."
        raise SettingError(_COMPARTMENT, cause, "Check the OCID, and that oci:configFileProfile is of its tenancy.")
    if compartment.lifecycle_state != "ACTIVE":
        cause = f"the compartment {compartment.name} is {compartment.lifecycle_state}."
        raise SettingError(_COMPARTMENT, cause, "Name one that is active.")
