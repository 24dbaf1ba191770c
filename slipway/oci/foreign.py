"""What else holds a stack's subnets, groups, VCN or DNS view: machines, clusters, mount targets and the like."""

from collections.abc import Callable, Iterator
from typing import Any

import oci

from slipway.errors import CloudError
from slipway.names import ROLE_TAG
from slipway.oci.api import calling
from slipway.oci.load_balancers import made_by_controller
from slipway.oci.ownership import GOING, GONE, Ownership, live, tags
from slipway.teardown import Untracked


def _unless_denied(look: Callable[[], list[Untracked]]) -> list[Untracked]:
    """One kind that these credentials may not list must not hide the others."""
    try:
        return look()
    except CloudError as failure:
        if failure.transient:
            raise
        return []


class ForeignResources:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership, self._scope = ownership, ownership.scope
        self._network = ownership.network
        self._dns = ownership.api.client(oci.dns.DnsClient)
        self._identity = ownership.api.client(oci.identity.IdentityClient)
        self._files = ownership.api.client(oci.file_storage.FileStorageClient)

    def forgotten(self) -> list[Untracked]:
        """The stack's own cluster and machines. After Pulumi's turn, these are ones that a killed `up` never saved."""
        clusters = [found for found in self._clusters() if found.ours]
        # A live cluster would replace its nodes.
        return clusters or [found for found in _unless_denied(self._instances) if found.ours]

    def foreign(self) -> list[Untracked]:
        looks = [self._instances, self._mount_targets]
        if self._ownership.owns_vcn and self._scope.vcn_id:
            looks += [self._clusters, self._vcn_parts, self._zones]
        return [found for look in looks for found in _unless_denied(look) if not found.ours]

    def interfaces(self) -> list[Untracked]:
        """Every VNIC, for when nothing of the stack's is left to own one. It may belong to any compartment."""
        return _unless_denied(lambda: [self._interface(id) for id in sorted(self._vnic_ids())])

    def _vnic_ids(self) -> set[str]:
        """Those in the stack's own subnets or, where it borrows them, in its security groups."""
        if self._ownership.owns_vcn:
            places = [{"subnet_id": id} for id in self._scope.subnet_ids]
            call = self._network.list_private_ips
        else:
            places = [{"network_security_group_id": id} for id in self._scope.group_ids]
            call = self._network.list_network_security_group_vnics
        return {item.vnic_id for place in places for item in live("VNICs", call, **place) if item.vnic_id}

    def _interface(self, id: str) -> Untracked:
        try:
            with calling("read a VNIC"):
                vnic = self._network.get_vnic(id).data
        except CloudError as failure:
            if not failure.missing:
                raise
            # Oracle's services keep theirs out of sight, and give them up a little after their owner has gone.
            return Untracked(id, "of a service", ours=False, delete=None, going=True, kind="VNIC")
        going = vnic.lifecycle_state in (*GOING, *GONE)
        return Untracked(id, f"{vnic.display_name} at {vnic.private_ip}", False, None, going, "VNIC")

    def _instances(self) -> list[Untracked]:
        ownership, compute = self._ownership, self._ownership.compute
        if not (vnic_ids := self._vnic_ids()):
            return []
        attachments = ownership.listing("VNIC attachments", compute.list_vnic_attachments)
        inside = {it.instance_id for it in attachments if it.vnic_id in vnic_ids}
        return [
            ownership.untracked(
                "instance",
                it,
                ours=ownership.has_our_name(it) and ROLE_TAG in tags(it),
                delete=compute.terminate_instance,
            )
            for it in ownership.listing("instances", compute.list_instances)
            if it.id in inside
        ]

    def _clusters(self) -> list[Untracked]:
        ownership = self._ownership
        return [
            ownership.untracked(
                "cluster", it, ours=ownership.is_our_cluster(it), delete=ownership.engine.delete_cluster
            )
            for it in ownership.clusters()
        ]

    def _mount_targets(self) -> list[Untracked]:
        ownership, scope = self._ownership, self._scope
        return [
            ownership.untracked("mount target", it, ours=False)
            for zone in ownership.listing("availability domains", self._identity.list_availability_domains)
            for it in ownership.listing("mount targets", self._files.list_mount_targets, availability_domain=zone.name)
            if (ownership.owns_vcn and it.subnet_id in scope.subnet_ids) or set(it.nsg_ids or []) & set(scope.group_ids)
        ]

    def _vcn_parts(self) -> list[Untracked]:
        ownership, network, vcn_id = self._ownership, self._network, self._scope.vcn_id
        with calling("read the VCN"):
            vcn = network.get_vcn(vcn_id).data
        calls = {
            "subnet": network.list_subnets,
            "route table": network.list_route_tables,
            "security list": network.list_security_lists,
            "network security group": network.list_network_security_groups,
        }
        known = {vcn.default_route_table_id, vcn.default_security_list_id}
        known |= {*self._scope.subnet_ids, *self._scope.group_ids}
        return [
            ownership.untracked(kind, it, ours=ownership.has_our_name(it))
            for kind, call in calls.items()
            for it in ownership.listing(f"{kind}s", call, vcn_id=vcn_id)
            if it.id not in known and not made_by_controller(it)
        ]

    def _zones(self) -> list[Untracked]:
        ownership = self._ownership
        return [
            ownership.untracked("DNS zone", zone, ours=ownership.has_our_name(zone))
            for view in self._own_views()
            for zone in ownership.listing("private zones", self._dns.list_zones, scope="PRIVATE", view_id=view.id)
        ]

    def _own_views(self) -> Iterator[Any]:
        with calling("read the VCN's resolver"):
            resolver_id = self._network.get_vcn_dns_resolver_association(self._scope.vcn_id).data.dns_resolver_id
            attached = self._dns.get_resolver(resolver_id, scope="PRIVATE").data.attached_views if resolver_id else []
            views = [self._dns.get_view(it.view_id, scope="PRIVATE").data for it in attached]
        return filter(self._ownership.has_our_name, views)
