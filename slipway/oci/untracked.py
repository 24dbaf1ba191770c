"""Every live resource with a cluster's tag, of the kinds that Pulumi makes. Some may be missing from state."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import oci

from slipway.errors import CloudError
from slipway.names import CLUSTER_TAG, ROLE_TAG
from slipway.oci.api import Api
from slipway.oci.commands import deletion
from slipway.oci.credentials import OciSettings
from slipway.oci.guard import home_region
from slipway.oci.ownership import GOING, live, tags
from slipway.runtime.state import Tagged

_IDENTITY_KINDS = ("policy", "dynamic group")


def tagged(settings: OciSettings, cluster: str, compartment_id: str | None = None) -> list[Tagged]:
    """In an order in which they can be deleted. A stack of the same name in the compartment has the same tag."""
    api = Api(settings)
    identity, region = api.client(oci.identity.IdentityClient), settings.require("region")

    def find(kind: str, call: Callable[..., Any]) -> list[Tagged]:
        compartment = api.tenancy_id if kind == "dynamic group" else compartment_id or api.tenancy_id
        try:
            items = live(f"resources of the kind {kind}", call, compartment_id=compartment)
        except CloudError as failure:
            if failure.missing and kind in _IDENTITY_KINDS:  # Whoever may not list them made none.
                return []
            raise
        own = [it for it in items if _made_by_pulumi(it, cluster)]
        where = home_region(identity, api.tenancy_id) if own and kind in _IDENTITY_KINDS else region
        return [
            Tagged(kind, it.id, getattr(it, "display_name", None) or it.name, deletion(kind, it.id, where))
            for it in own
        ]

    with ThreadPoolExecutor(4) as pool:
        return [item for found in pool.map(lambda pair: find(*pair), _listings(api, identity)) for item in found]


def _made_by_pulumi(item: Any, cluster: str) -> bool:
    is_node = tags(item).get(ROLE_TAG) == "worker"
    return tags(item).get(CLUSTER_TAG) == cluster and not is_node and item.lifecycle_state not in GOING


def _listings(api: Api, identity: Any) -> list[tuple[str, Callable[..., Any]]]:
    network, dns = api.client(oci.core.VirtualNetworkClient), api.client(oci.dns.DnsClient)
    engine = api.client(oci.container_engine.ContainerEngineClient)
    return [
        ("policy", identity.list_policies),
        ("dynamic group", identity.list_dynamic_groups),
        ("node pool", engine.list_node_pools),
        ("cluster", engine.list_clusters),
        ("instance", api.client(oci.core.ComputeClient).list_instances),
        ("DNS zone", partial(dns.list_zones, scope="GLOBAL")),
        ("DNS zone", partial(dns.list_zones, scope="PRIVATE")),
        ("DNS view", partial(dns.list_views, scope="PRIVATE")),
        ("public IP", partial(network.list_public_ips, scope="REGION", lifetime="RESERVED")),
        ("subnet", network.list_subnets),
        ("network security group", network.list_network_security_groups),
        ("security list", network.list_security_lists),
        ("route table", network.list_route_tables),
        ("internet gateway", network.list_internet_gateways),
        ("NAT gateway", network.list_nat_gateways),
        ("service gateway", network.list_service_gateways),
        ("VCN", network.list_vcns),
    ]
