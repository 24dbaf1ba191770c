"""What else holds a stack's subnets, groups, VCN or DNS view: machines, clusters, mount targets and the like."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from slipway.names import ROLE_TAG
from slipway.oci.api import GOING, GONE, Model, calling, found, live, read, tags
from slipway.oci.cluster_owned import made_by_controller
from slipway.oci.ownership import Ownership
from slipway.teardown.inventory import Untracked, if_permitted

if TYPE_CHECKING:
    from oci.core import models as core
    from oci.dns.models import AttachedView, View
    from oci.file_storage.models import MountTargetSummary
    from oci.identity.models import AvailabilityDomain


class NetworkContents:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership, self._api, self._scope = ownership, ownership.api, ownership.scope

    def own(self) -> list[Untracked]:
        """The stack's cluster and machines. Once Pulumi has deleted its own, these are ones that state never saved."""
        clusters = [it for it in self._clusters() if it.ours]
        # A live cluster would replace its nodes.
        return clusters or [it for it in if_permitted(self._instances) if it.ours]

    def foreign(self) -> list[Untracked]:
        looks = [self._instances, self._mount_targets]
        if self._ownership.owns_vcn and self._scope.vcn_id:
            looks += [self._clusters, self._vcn_parts, self._zones]
        return [it for look in looks for it in if_permitted(look) if not it.ours]

    def interfaces(self) -> list[Untracked]:
        """Every VNIC, for when nothing of the stack's is left to own one. It may belong to any compartment."""
        return list(if_permitted(lambda: [self._interface(id) for id in sorted(self._vnic_ids())]))

    def _vnic_ids(self) -> set[str]:
        """Those in the stack's own subnets or, in an existing VCN, in its security groups."""
        network, scope = self._api.network, self._scope
        items: list[core.PrivateIp | core.NetworkSecurityGroupVnic] = []
        for id in scope.subnet_ids if self._ownership.owns_vcn else ():
            items += live("VNICs", network.list_private_ips, subnet_id=id)
        for id in () if self._ownership.owns_vcn else scope.group_ids:
            items += live("VNICs", network.list_network_security_group_vnics, id)
        return {it.vnic_id for it in items if it.vnic_id}

    def _interface(self, id: str) -> Untracked:
        vnic: core.Vnic | None = found("read a VNIC", self._api.network.get_vnic, id)
        if vnic is None:  # Oracle's services hide theirs, and give them up a little after their owner has gone.
            return Untracked(id, "of a service", ours=False, going=True, kind="VNIC")
        going = vnic.lifecycle_state in (*GOING, *GONE)
        return Untracked(id, f"{vnic.display_name} at {vnic.private_ip}", ours=False, going=going, kind="VNIC")

    def _instances(self) -> list[Untracked]:
        ownership, compute = self._ownership, self._api.compute
        if not (vnic_ids := self._vnic_ids()):
            return []
        attachments: list[core.VnicAttachment] = ownership.listing("VNIC attachments", compute.list_vnic_attachments)
        inside = {it.instance_id for it in attachments if it.vnic_id in vnic_ids}
        instances: list[core.Instance] = ownership.listing("instances", compute.list_instances)
        ours = {it.id for it in instances if ownership.has_our_name(it) and ROLE_TAG in tags(it)}
        return [
            ownership.untracked("instance", it, ours=it.id in ours, delete=compute.terminate_instance)
            for it in instances
            if it.id in inside
        ]

    def _clusters(self) -> list[Untracked]:
        ownership = self._ownership
        return [
            ownership.untracked("cluster", it, ours=ownership.is_our_cluster(it), delete=self._api.oke.delete_cluster)
            for it in ownership.clusters()
        ]

    def _mount_targets(self) -> list[Untracked]:
        ownership, api, scope = self._ownership, self._api, self._scope
        zones: list[AvailabilityDomain] = ownership.listing(
            "availability domains", api.identity.list_availability_domains
        )
        targets: list[MountTargetSummary] = []
        for zone in zones:
            targets += ownership.listing("mount targets", api.files.list_mount_targets, availability_domain=zone.name)
        return [
            ownership.untracked("mount target", it, ours=False)
            for it in targets
            if (ownership.owns_vcn and it.subnet_id in scope.subnet_ids) or set(it.nsg_ids or []) & set(scope.group_ids)
        ]

    def _vcn_parts(self) -> list[Untracked]:
        network, scope = self._api.network, self._scope
        vcn: core.Vcn = read("read the VCN", network.get_vcn, scope.vcn_id)
        calls: dict[str, Callable[..., object]] = {
            "subnet": network.list_subnets,
            "route table": network.list_route_tables,
            "security list": network.list_security_lists,
            "network security group": network.list_network_security_groups,
        }
        known = {vcn.default_route_table_id, vcn.default_security_list_id, *scope.subnet_ids, *scope.group_ids}
        return [
            self._ownership.untracked(kind, it, ours=self._ownership.has_our_name(it))
            for kind, call in calls.items()
            for it in self._listing(f"{kind}s", call, vcn_id=scope.vcn_id)
            if it.id not in known and not made_by_controller(it)
        ]

    def _zones(self) -> list[Untracked]:
        dns, has_our_name = self._api.dns, self._ownership.has_our_name
        with calling("read the VCN's resolver"):
            link: core.VcnDnsResolverAssociation = self._api.network.get_vcn_dns_resolver_association(
                self._scope.vcn_id
            ).data
            id = link.dns_resolver_id
            attached: list[AttachedView] = dns.get_resolver(id, scope="PRIVATE").data.attached_views if id else []
            views: list[View] = [dns.get_view(it.view_id, scope="PRIVATE").data for it in attached]
        return [
            self._ownership.untracked("DNS zone", zone, ours=has_our_name(zone))
            for view in filter(has_our_name, views)
            for zone in self._listing("private zones", dns.list_zones, scope="PRIVATE", view_id=view.id)
        ]

    def _listing(self, what: str, list_call: Callable[..., object], **arguments: str) -> list[Model]:
        return self._ownership.listing(what, list_call, **arguments)
