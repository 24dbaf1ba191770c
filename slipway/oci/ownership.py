"""The proofs that something is a stack's, and the clients with which teardown looks for it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import oci

from slipway.names import CLUSTER_TAG
from slipway.oci.api import Api, calling, every
from slipway.oci.commands import deletion
from slipway.oci.footprint import STACK_TAG, TeardownScope
from slipway.teardown import Untracked

GONE = ("DELETED", "TERMINATED", "DETACHED")
GOING = ("DELETING", "TERMINATING", "DETACHING")


def tags(item: Any) -> dict[str, str]:
    return item.freeform_tags or {}


def live(what: str, list_call: Callable[..., Any], **arguments: Any) -> list[Any]:
    """From a listing, because a 404 for one resource could as well mean a missing permission."""
    with calling(f"list {what}"):
        return [item for item in every(list_call, **arguments) if getattr(item, "lifecycle_state", "") not in GONE]


class Ownership:
    def __init__(self, api: Api, scope: TeardownScope) -> None:
        self.api, self.scope = api, scope
        self.network = api.client(oci.core.VirtualNetworkClient)
        self.owns_vcn = not scope.shared_subnets

    @cached_property
    def compute(self) -> Any:
        return self.api.client(oci.core.ComputeClient)

    @cached_property
    def engine(self) -> Any:
        return self.api.client(oci.container_engine.ContainerEngineClient)

    def listing(self, what: str, list_call: Callable[..., Any], **arguments: Any) -> list[Any]:
        return live(what, list_call, compartment_id=self.scope.compartment_id, **arguments)

    def has_our_name(self, item: Any) -> bool:
        """No proof alone: another stack may have the same name."""
        return tags(item).get(CLUSTER_TAG) == self.scope.cluster

    def made_by_cluster(self, item: Any, *, plausible: bool) -> bool:
        """What was made before clusters had STACK_TAG counts by its name, if it is `plausible` otherwise."""
        if STACK_TAG in tags(item) and self.scope.mark:
            return tags(item)[STACK_TAG] == self.scope.mark
        # OKE tries to add this tag even where a Service or a storage class replaces the others.
        maker = (item.system_tags or {}).get("orcl-containerengine", {}).get("Cluster")
        if maker and self._cluster_ids:
            return maker in self._cluster_ids
        return plausible and self.has_our_name(item)

    def is_our_cluster(self, cluster: Any) -> bool:
        groups = cluster.endpoint_config.nsg_ids if cluster.endpoint_config else None
        return self.has_our_name(cluster) and self.scope.mark in (groups or [])

    def clusters(self) -> list[Any]:
        """The live ones in the stack's VCN, whoever made them."""
        return [it for it in self.listing("clusters", self.engine.list_clusters) if it.vcn_id == self.scope.vcn_id]

    def untracked(
        self, kind: str, item: Any, *, ours: bool, delete: Callable[[str], object] | None = None
    ) -> Untracked:
        name = getattr(item, "display_name", None) or getattr(item, "name", "")
        going = item.lifecycle_state in GOING

        def deleting() -> None:
            with calling(f"delete the {kind} {name} ({item.id})"):
                assert delete
                delete(item.id)

        remove = deletion(kind, item.id, self.scope.settings.require("region"))
        return Untracked(item.id, name, ours, deleting if delete and not going else None, going, kind, remove)

    @cached_property
    def _cluster_ids(self) -> set[str]:
        """A deleted cluster stays in the listing for a while."""
        with calling("list clusters"):
            found = every(self.engine.list_clusters, compartment_id=self.scope.compartment_id)
        return {cluster.id for cluster in found if self.is_our_cluster(cluster)}
