"""The policy that gives a service account's pods rights in OCI. It has effect only on an enhanced cluster."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
import pulumi_oci as oci

from slipway.components.base import Component
from slipway.platforms.oke.workload_identity import Grant


@dataclass(frozen=True)
class WorkloadIdentityArgs:
    grant: Grant
    cluster_id: pulumi.Output[str]
    tags: Mapping[str, str]
    home_provider: oci.Provider


class WorkloadIdentity(Component):
    def __init__(self, args: WorkloadIdentityArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        grant = args.grant
        super().__init__("oci:WorkloadIdentity", grant.resource_name, opts)
        oci.identity.Policy(
            grant.resource_name,
            compartment_id=grant.compartment_id,
            name=args.cluster_id.apply(grant.policy_name),
            description=f"For the service account {grant.account} of the Slipway cluster {grant.cluster}",
            statements=args.cluster_id.apply(grant.statements),
            freeform_tags=args.tags,
            opts=self.child(provider=args.home_provider),
        )
        self.register_outputs({})
