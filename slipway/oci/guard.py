"""Whether these credentials can delete a stack. Where they cannot OCI says 404, which the provider takes for gone."""

from collections.abc import Callable
from typing import Any

import oci

from slipway.errors import SlipwayError
from slipway.oci.api import Api, OciError, calling
from slipway.oci.footprint import Footprint
from slipway.oci.ownership import GOING, Territory, live

_FIX = (
    "Pulumi would forget them without deleting them. Use credentials that {}, and run `pulumi destroy -s STACK` again."
)
_NO_SUCH_ETAG = "slipway-guard"


def enter(footprint: Footprint) -> Territory:
    """Makes no call."""
    api = Api(footprint.settings)
    if api.tenancy_id != footprint.tenancy_id:
        raise SlipwayError(
            f"These credentials are for {api.tenancy_id}, but the stack was built in {footprint.tenancy_id}.",
            "Switch to that tenancy's credentials and run `pulumi destroy -s STACK` again.",
        )
    return Territory(api, footprint)


def prove_access(territory: Territory) -> None:
    network, footprint, models = territory.network, territory.footprint, oci.core.models
    compartment = f"the compartment {footprint.compartment_id}"
    try:
        groups = _named(territory, territory.listing("security groups", network.list_network_security_groups))
        vcns = [] if groups else _named(territory, territory.listing("VCNs", network.list_vcns))
    except OciError as failure:
        if not failure.missing:
            raise
        cause = f"These credentials cannot see the stack's resources in {compartment}."
        raise OciError(404, cause, _FIX.format("may manage that compartment")) from None
    for group in sorted(groups, key=lambda it: it.id not in footprint.group_ids)[:1]:
        _may_write(
            network.update_network_security_group, group, models.UpdateNetworkSecurityGroupDetails(), compartment
        )
    for vcn in vcns[:1]:
        _may_write(network.update_vcn, vcn, models.UpdateVcnDetails(), compartment)
    if footprint.own_identity:
        _prove_identity_access(territory)


def _prove_identity_access(territory: Territory) -> None:
    identity, tenancy_id = territory.api.client(oci.identity.IdentityClient), territory.footprint.tenancy_id
    try:
        groups = _named(territory, live("dynamic groups", identity.list_dynamic_groups, compartment_id=tenancy_id))
        home = territory.api.at(home_region(identity, tenancy_id)) if groups else territory.api
    except OciError as failure:
        if failure.missing:  # The likeliest reason is an `up` that failed for want of this very right.
            return
        raise
    for group in groups[:1]:
        update = home.client(oci.identity.IdentityClient).update_dynamic_group
        _may_write(update, group, oci.identity.models.UpdateDynamicGroupDetails(), "the tenancy's dynamic groups")


def home_region(identity: Any, tenancy_id: str) -> str:
    with calling("list the tenancy's regions"):
        return next(
            str(it.region_name) for it in identity.list_region_subscriptions(tenancy_id).data if it.is_home_region
        )


def _named(territory: Territory, items: list[Any]) -> list[Any]:
    return [it for it in items if territory.has_our_name(it) and it.lifecycle_state not in GOING]


def _may_write(update: Callable[..., object], item: Any, nothing: object, where: str) -> None:
    """An update of no field, on a condition that cannot hold: 412 if it is allowed, and 404 if not."""
    try:
        with calling(f"test for the right to change {item.id}"):
            update(item.id, nothing, if_match=_NO_SUCH_ETAG)
    except OciError as failure:
        if failure.status in (403, 404):
            cause = f"These credentials may read but not delete the stack's resources in {where}."
            raise OciError(404, cause, _FIX.format("may manage them")) from None
        if failure.status not in (400, 409, 412):
            raise
