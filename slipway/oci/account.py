"""Whose the credentials are, and whether the region and the compartment are theirs."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from slipway.config.problems import Problem, error
from slipway.errors import SettingError
from slipway.oci.api import Api, OciError, calling, found
from slipway.oci.credentials import OciSettings
from slipway.oci.dropped import lost_its_network
from slipway.platforms.oke.problem_log import ProblemLog
from slipway.runtime.state import State

RECORD = "oci-account"
_COMPARTMENT = "account.ociCompartmentId"


@dataclass(frozen=True)
class Account:
    """What never changes under a stack. Its state keeps a copy, so that later runs need not ask."""

    tenancy_id: str
    compartment_id: str
    region: str
    home_region: str
    services_id: str  # The service gateway's entry for all of the region's services.
    services_label: str

    @staticmethod
    def recorded(state: State) -> "Account | None":
        in_use = any(it.type.startswith("oci:") for it in state.resources) or lost_its_network(state)
        return next((Account(**record) for record in state.records(RECORD) if in_use), None)

    def record(self) -> dict[str, str]:
        return asdict(self)


def other_tenancy(recorded: Account | None, tenancy_id: str) -> Iterator[Problem]:
    if recorded and recorded.tenancy_id != tenancy_id:
        message = f"these credentials are for {tenancy_id}, and the stack lives in {recorded.tenancy_id}."
        yield error("account", "oci:configFileProfile", message, "Switch to credentials of the stack's tenancy.")


def home_region(api: Api, settings: OciSettings, log: ProblemLog, *, writes_identity: bool) -> str | None:
    """None when nothing else can be asked either."""
    region = settings.require("region")
    with log.requiring("account", "oci:region"):
        subscriptions = _subscriptions(api, settings)
        if subscriptions is not None:
            ready = sorted(it.region_name for it in subscriptions if it.status == "READY")
            if region not in ready:
                fix = f"Subscribe to it in the console, under Region management, or use one of: {', '.join(ready)}."
                raise SettingError("oci:region", f"the tenancy does not subscribe to {region}.", fix)
            return str(next(it.region_name for it in subscriptions if it.is_home_region))
        cause = "these credentials may not read the tenancy's regions, so its home region is not known."
        fix = "Ask an administrator for `inspect tenancies in tenancy`."
        if writes_identity:
            raise SettingError("oci:region", cause, fix)
        with log.checking("account", "oci:region"):
            raise OciError(404, cause, fix)
        return region
    return None


def check_credentials(api: Api, settings: OciSettings) -> list[Problem]:
    _subscriptions(api, settings)
    return []


def _subscriptions(api: Api, settings: OciSettings) -> Any:
    """A region without a subscription answers as it does to a wrong key, so the profile's region is asked too."""
    for region in dict.fromkeys((settings.require("region"), settings.profile().get("region"))):
        try:
            if region:
                identity = api.at(region).service("identity")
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
    with calling("list Oracle's services"):
        services = api.service("network").list_services().data
    return next((service.id, service.cidr_block) for service in services if service.cidr_block.startswith("all-"))


def check_compartment(api: Api, compartment_id: str) -> None:
    if compartment_id == api.tenancy_id:
        return
    identity = api.service("identity")
    compartment = found("read the compartment", identity.get_compartment, compartment_id)
    if compartment is None:
        with calling("read compartments"):  # Whoever may read the root may read all below it.
            identity.get_compartment(api.tenancy_id)
        cause = f"the tenancy {api.tenancy_id} has no compartment {compartment_id}."
        raise SettingError(_COMPARTMENT, cause, "Check the OCID, and that oci:configFileProfile is of its tenancy.")
    if compartment.lifecycle_state != "ACTIVE":
        cause = f"the compartment {compartment.name} is {compartment.lifecycle_state}."
        raise SettingError(_COMPARTMENT, cause, "Name one that is active.")
