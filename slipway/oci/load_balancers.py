"""The load balancers of both kinds that concern a stack, and the security groups that the controller made for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import oci

from slipway.oci.footprint import STACK_TAG
from slipway.oci.ownership import Ownership, live, tags
from slipway.teardown import Untracked

_RULES_PER_CALL = 25


def made_by_controller(group: Any) -> bool:
    return tags(group).get("CreatedBy") == "CCM" and "ServiceUid" in tags(group)


class LoadBalancers:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership, self._scope = ownership, ownership.scope
        self._classic = ownership.api.client(oci.load_balancer.LoadBalancerClient)
        self._network = ownership.api.client(oci.network_load_balancer.NetworkLoadBalancerClient)

    def present(self) -> list[Untracked]:
        """Others' too, since a Service's UID may yet prove one to be the cluster's."""
        return [found for found, _ in self._survey()]

    def in_the_way(self) -> list[Untracked]:
        return [found for found, blocks in self._survey() if blocks and not found.ours]

    def _survey(self) -> list[tuple[Untracked, bool]]:
        """Each with whether it holds something that the stack is about to delete."""
        ownership, scope = self._ownership, self._scope
        groups = self._groups()
        managed = {group.id: group for group in groups if made_by_controller(group)}
        found = []
        holders: dict[str, bool] = {}  # Whether the balancer in each group is the cluster's.
        for kind, item, subnet_ids, delete in self._balancers():
            inside = bool(set(subnet_ids) & set(scope.subnet_ids))
            ours = ownership.made_by_cluster(item, plausible=inside)
            group_ids = set(item.network_security_group_ids or [])
            holders |= dict.fromkeys(group_ids, ours)
            deleting = partial(self._delete_balancer, delete, [managed[id] for id in group_ids & managed.keys()])
            settled = item.lifecycle_state in ("ACTIVE", "FAILED")
            blocks = (inside and ownership.owns_vcn) or bool(group_ids & set(scope.group_ids))
            found.append((ownership.untracked(kind, item, ours=ours, delete=deleting if settled else None), blocks))
        alone = bool(managed) and ownership.owns_vcn and all(map(ownership.is_our_cluster, ownership.clusters()))
        for id, group in managed.items():
            ours = tags(group).get(STACK_TAG) == scope.mark or holders.get(id, alone)
            delete_group = None if id in holders else partial(self._delete_group, tags(group)["ServiceUid"], groups)
            leftover = ownership.untracked("network security group", group, ours=ours, delete=delete_group)
            found.append((leftover, ownership.owns_vcn))
        return found

    def _balancers(self) -> list[tuple[str, Any, list[str], Callable[[str], object]]]:
        classic = self._ownership.listing("load balancers", self._classic.list_load_balancers)
        network = self._ownership.listing("network load balancers", self._network.list_network_load_balancers)
        return [
            *(("load balancer", it, it.subnet_ids or [], self._classic.delete_load_balancer) for it in classic),
            *(
                ("network load balancer", it, [it.subnet_id], self._network.delete_network_load_balancer)
                for it in network
            ),
        ]

    def _groups(self) -> list[Any]:
        if not (vcn_id := self._scope.vcn_id):
            return []
        return self._ownership.listing(
            "security groups", self._ownership.network.list_network_security_groups, vcn_id=vcn_id
        )

    def _delete_balancer(self, delete: Callable[[str], object], groups: Sequence[Any], id: str) -> None:
        """The balancer is the only proof that its groups are the cluster's, so they are tagged before it goes."""
        for group in groups:
            details = oci.core.models.UpdateNetworkSecurityGroupDetails(
                freeform_tags=tags(group) | {STACK_TAG: self._scope.mark}
            )
            self._ownership.network.update_network_security_group(group.id, details)
        delete(id)

    def _delete_group(self, service_uid: str, groups: Sequence[Any], id: str) -> None:
        """The controller let the group into the nodes' groups, with rules that it describes by the Service's UID."""
        network = self._ownership.network
        for holder in (group for group in groups if not made_by_controller(group)):
            rules = live(
                "security rules",
                network.list_network_security_group_security_rules,
                network_security_group_id=holder.id,
            )
            ids = [rule.id for rule in rules if rule.description == f"service-uid-{service_uid}"]
            for start in range(0, len(ids), _RULES_PER_CALL):
                details = oci.core.models.RemoveNetworkSecurityGroupSecurityRulesDetails(
                    security_rule_ids=ids[start : start + _RULES_PER_CALL]
                )
                network.remove_network_security_group_security_rules(holder.id, details)
        network.delete_network_security_group(id)
