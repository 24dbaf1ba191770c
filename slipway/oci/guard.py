"""Whether these credentials can delete a stack. If not, OCI answers 404, which the provider takes for "deleted"."""

from collections.abc import Callable

from slipway.oci import sdk
from slipway.oci.api import GOING, Model, OciError, calling, live
from slipway.oci.ownership import Ownership

_FIX = (
    "Pulumi would forget them without deleting them. Use credentials that {}, and run `pulumi destroy -s STACK` again."
)
_NO_SUCH_ETAG = "slipway-guard"


def prove_access(ownership: Ownership) -> None:
    network, scope, models = ownership.api.network, ownership.scope, sdk.core.models
    compartment = f"the compartment {scope.compartment_id}"
    try:
        groups = _named(ownership, ownership.listing("security groups", network.list_network_security_groups))
        vcns = [] if groups else _named(ownership, ownership.listing("VCNs", network.list_vcns))
    except OciError as failure:
        if not failure.missing:
            raise
        cause = f"These credentials cannot see the stack's resources in {compartment}."
        raise OciError(404, cause, _FIX.format("may manage that compartment")) from None
    for group in sorted(groups, key=lambda it: it.id not in scope.group_ids)[:1]:
        _may_write(
            network.update_network_security_group, group, models.UpdateNetworkSecurityGroupDetails(), where=compartment
        )
    for vcn in vcns[:1]:
        _may_write(network.update_vcn, vcn, models.UpdateVcnDetails(), where=compartment)
    if scope.own_identity:
        _prove_identity_access(ownership)


def _prove_identity_access(ownership: Ownership) -> None:
    identity, tenancy_id = ownership.api.identity, ownership.scope.tenancy_id
    try:
        groups = _named(ownership, live("dynamic groups", identity.list_dynamic_groups, compartment_id=tenancy_id))
        home = ownership.api.at(ownership.api.home_region()) if groups else ownership.api
    except OciError as failure:
        if failure.missing:  # The likeliest reason is an `up` that failed for lack of this very permission.
            return
        raise
    for group in groups[:1]:
        update = home.identity.update_dynamic_group
        _may_write(update, group, sdk.identity.models.UpdateDynamicGroupDetails(), where="the tenancy's dynamic groups")


def _named(ownership: Ownership, items: list[Model]) -> list[Model]:
    return [it for it in items if ownership.has_our_name(it) and it.lifecycle_state not in GOING]


def _may_write(update: Callable[..., object], item: Model, nothing: object, *, where: str) -> None:
    """An update of no field, on a condition that cannot hold: 412 if it is allowed, and 404 if not."""
    try:
        with calling(f"test for the permission to change {item.id}"):
            update(item.id, nothing, if_match=_NO_SUCH_ETAG)
    except OciError as failure:
        if failure.status in (403, 404):
            cause = f"These credentials may read but not delete the stack's resources in {where}."
            raise OciError(404, cause, _FIX.format("may manage them")) from None
        if failure.status not in (400, 409, 412):
            raise
