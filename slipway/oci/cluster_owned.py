"""What a cluster makes in OCI: load balancers of both kinds, their security groups, and block volumes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from slipway.gates.evidence import Sources
from slipway.kubernetes.stored import Stored
from slipway.oci import sdk
from slipway.oci.api import Api, Model, every, live, read, tags
from slipway.oci.ownership import STACK_TAG, Ownership, TeardownScope
from slipway.teardown import Untracked

if TYPE_CHECKING:
    from oci.core.models import NetworkSecurityGroup, SecurityRule, Volume, VolumeAttachment
    from oci.load_balancer.models import LoadBalancer
    from oci.network_load_balancer.models import NetworkLoadBalancerSummary

DRIVER = "blockvolume.csi.oraclecloud.com"
_RULES_PER_CALL = 25


def made_by_controller(group: Model) -> bool:
    return tags(group).get("CreatedBy") == "CCM" and "ServiceUid" in tags(group)


class _Listed(NamedTuple):
    kind: str
    item: "LoadBalancer | NetworkLoadBalancerSummary"
    subnet_ids: list[str]
    delete: Callable[[str], object]


class LoadBalancers:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership, self._api, self._scope = ownership, ownership.api, ownership.scope

    def present(self) -> list[Untracked]:
        """Others' too, since a Service's UID may yet prove one to be the cluster's."""
        return [found for found, _ in self._all()]

    def foreign(self) -> list[Untracked]:
        return [found for found, blocks in self._all() if blocks and not found.ours]

    def _all(self) -> Iterator[tuple[Untracked, bool]]:
        """Each with whether it holds something that the stack is about to delete."""
        ownership, scope, groups = self._ownership, self._scope, self._groups()
        managed = {group.id: group for group in groups if made_by_controller(group)}
        holders: dict[str, bool] = {}  # Whether the load balancer in each group is the cluster's.
        for kind, item, subnet_ids, delete in self._listed():
            inside = bool(set(subnet_ids) & set(scope.subnet_ids))
            ours = ownership.made_by_cluster(item, plausible=inside)
            group_ids = set(item.network_security_group_ids or [])
            holders |= dict.fromkeys(group_ids, ours)
            deleting = partial(self._delete, delete, [managed[id] for id in group_ids & managed.keys()])
            stable = item.lifecycle_state in ("ACTIVE", "FAILED")
            blocks = (inside and ownership.owns_vcn) or bool(group_ids & set(scope.group_ids))
            yield ownership.untracked(kind, item, ours=ours, delete=deleting if stable else None), blocks
        alone = bool(managed) and ownership.owns_vcn and all(map(ownership.is_our_cluster, ownership.clusters()))
        for id, group in managed.items():
            ours = tags(group).get(STACK_TAG) == scope.mark or holders.get(id, alone)
            removing = None if id in holders else partial(self._delete_group, tags(group)["ServiceUid"], groups)
            yield ownership.untracked("network security group", group, ours=ours, delete=removing), ownership.owns_vcn

    def _listed(self) -> Iterator[_Listed]:
        listing, lb, nlb = self._ownership.listing, self._api.load_balancers, self._api.network_load_balancers
        classic: list[LoadBalancer] = listing("load balancers", lb.list_load_balancers)
        network: list[NetworkLoadBalancerSummary] = listing("network load balancers", nlb.list_network_load_balancers)
        yield from (_Listed("load balancer", it, it.subnet_ids or [], lb.delete_load_balancer) for it in classic)
        for it in network:
            yield _Listed("network load balancer", it, [it.subnet_id], nlb.delete_network_load_balancer)

    def _groups(self) -> list["NetworkSecurityGroup"]:
        if not (vcn_id := self._scope.vcn_id):
            return []
        return self._ownership.listing("security groups", self._api.network.list_network_security_groups, vcn_id=vcn_id)

    def _delete(self, delete: Callable[[str], object], groups: Sequence[Model], id: str) -> None:
        """The load balancer is the only proof that its groups are the cluster's, so they are tagged before it goes."""
        for group in groups:
            marked = tags(group) | {STACK_TAG: self._scope.mark}
            details = sdk.core.models.UpdateNetworkSecurityGroupDetails(freeform_tags=marked)
            self._api.network.update_network_security_group(group.id, details)
        delete(id)

    def _delete_group(self, service_uid: str, groups: Sequence[Model], id: str) -> None:
        """First removes the controller's rules that name the group. Their description holds the Service's UID."""
        network = self._api.network
        for holder in (group.id for group in groups if not made_by_controller(group)):
            rules: list[SecurityRule] = live(
                "security rules", network.list_network_security_group_security_rules, holder
            )
            ids = [rule.id for rule in rules if rule.description == f"service-uid-{service_uid}"]
            for start in range(0, len(ids), _RULES_PER_CALL):
                batch = ids[start : start + _RULES_PER_CALL]
                details = sdk.core.models.RemoveNetworkSecurityGroupSecurityRulesDetails(security_rule_ids=batch)
                network.remove_network_security_group_security_rules(holder, details)
        network.delete_network_security_group(id)


def volumes(ownership: Ownership, ids: Collection[str]) -> list[Untracked]:
    """Those that the cluster's CSI driver made, and those with one of these IDs."""

    def untracked(volume: "Volume") -> Untracked:
        ours = ownership.made_by_cluster(volume, plausible=volume.display_name.startswith("csi-"))
        delete = partial(_delete_volume, ownership) if volume.lifecycle_state in ("AVAILABLE", "FAULTY") else None
        return ownership.untracked("volume", volume, ours=ours, delete=delete)

    found = map(untracked, ownership.listing("volumes", ownership.api.volumes.list_volumes))
    return [volume for volume in found if volume.ours or volume.id in ids]


def _delete_volume(ownership: Ownership, id: str) -> None:
    """Detaching takes a while, so the deletion is left to a later round."""
    compute = ownership.api.compute
    attachments: list[VolumeAttachment] = ownership.listing(
        "attachments", compute.list_volume_attachments, volume_id=id
    )
    for attachment in attachments:
        if attachment.lifecycle_state == "ATTACHED":
            compute.detach_volume(attachment.id)
    if not attachments:
        ownership.api.volumes.delete_volume(id)


def evidence(stored: Stored) -> Sources:
    """The health of the load balancers' backends, for a bundle. The cluster makes them, so no gate knows them."""
    scope = next((it for it in stored.all(TeardownScope) if it.subnet_ids), None)
    return {"the load balancers": partial(_backends, scope)} if scope else {}


def _backends(scope: TeardownScope) -> dict[str, str]:
    client, purpose = Api(scope.settings).load_balancers, "report the backends' health"
    listed: list[LoadBalancer] = every(purpose, client.list_load_balancers, scope.compartment_id)
    return {
        f"target-health/{it.id}.txt": "\n".join(
            f"{it.display_name} {name}: {read(purpose, client.get_backend_set_health, it.id, name)}"
            for name in it.backend_sets or {}
        )
        for it in listed
        if it.lifecycle_state == "ACTIVE" and set(it.subnet_ids or []) & set(scope.subnet_ids)
    }
