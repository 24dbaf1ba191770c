"""What the teardown steps are told of an OKE stack, and the rounds in which its resources are deleted."""

import pulumi

from slipway.components.base import Component, deferred
from slipway.components.oci.network import Network
from slipway.components.teardown.guard_chain import GuardChain, GuardChainArgs
from slipway.components.teardown.steps import Teardown
from slipway.config.model import Config
from slipway.oci import teardown
from slipway.oci.account import Account
from slipway.oci.credentials import OciSettings
from slipway.oci.ownership import TeardownScope

# Each round lies beyond all that its types depend on, with a free round above it for the guard.
_ROUNDS = {
    4: ("Core/Vcn", "Core/PublicIp", "Dns/View"),
    6: (
        "Core/InternetGateway",
        "Core/NatGateway",
        "Core/ServiceGateway",
        "Core/SecurityList",
        "Core/NetworkSecurityGroup",
        "Dns/Zone",
    ),
    8: ("Core/RouteTable", "Core/NetworkSecurityGroupSecurityRule", "Dns/Resolver"),
    10: ("Core/Subnet",),
    13: ("Core/Instance", "ContainerEngine/Cluster"),
    15: ("ContainerEngine/NodePool", "Identity/DynamicGroup", "Dns/Rrset"),
    17: ("Identity/Policy", "ContainerEngine/Addon"),
}


def guarded(
    config: Config, settings: OciSettings, account: Account, opts: pulumi.ResourceOptions
) -> pulumi.ResourceOptions:
    """For the platform's component. Unlike AWS's, OCI's provider cannot be tied to an account."""
    scope = TeardownScope(
        settings=settings,
        cluster=config.name,
        tenancy_id=account.tenancy_id,
        compartment_id=account.compartment_id,
        subnet_ids=[],
        seconds=config.timeouts.teardown,
        own_identity=not config.identity.existing,
    )
    rounds = {_token(kind): round for round, kinds in _ROUNDS.items() for kind in kinds}
    args = GuardChainArgs(
        guard=teardown.guard, payload=scope, levels=rounds, protect=config.protect, top=max(_ROUNDS) + 1
    )
    return opts.merge(
        pulumi.ResourceOptions(transformations=[GuardChain(f"{config.name}-guard-rung", args, opts).place])
    )


def teardown_of(
    parent: Component, config: Config, settings: OciSettings, tenancy_id: str, compartment_id: str, network: Network
) -> Teardown:
    scope = deferred(
        TeardownScope,
        settings=settings,
        cluster=config.name,
        tenancy_id=tenancy_id,
        compartment_id=compartment_id,
        subnet_ids=list(network.subnet_ids.values()),
        seconds=config.timeouts.teardown,
        shared_subnets=config.network.existing is not None,
        vcn_id=network.vcn_id,
        group_ids=[group.id for group in network.groups.values()],
        mark=network.mark,
        own_identity=not config.identity.existing,
    )
    return Teardown(parent, config.name, teardown, scope, config.protect)


def _token(kind: str) -> str:
    module, _, name = kind.partition("/")
    return f"oci:{module}/{name[0].lower()}{name[1:]}:{name}"
