"""The admin host's instance principal, and the gate that proves it."""

from dataclasses import dataclass

import pulumi
import pulumi_oci as oci

from slipway.components.base import Component, deferred
from slipway.components.gate import Deadline, Gate, GateArgs
from slipway.components.oci.account import Placement
from slipway.components.ready_host import ReadyHost
from slipway.config.model import Timeouts
from slipway.oci.credentials import OciSettings
from slipway.platforms.oke import policy
from slipway.platforms.oke.probes import ClusterRef, InstancePrincipal


@dataclass(frozen=True)
class IdentityArgs:
    placement: Placement
    cluster_name: str
    tenancy_id: str
    home_provider: oci.Provider
    admin: ReadyHost
    cluster: pulumi.Output[ClusterRef]
    existing_group: str | None
    timeouts: Timeouts
    home_settings: OciSettings


class Identity(Component):
    def __init__(self, name: str, args: IdentityArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("oci:Identity", name, opts)
        instance_id, compartment_id = args.admin.machine_id, args.placement.compartment_id
        cluster_id = args.cluster.apply(lambda cluster: cluster.cluster_id)
        subject = {"instance_id": instance_id, "compartment_id": compartment_id}
        group: pulumi.Input[str]
        written: list[pulumi.CustomResource]
        if args.existing_group:
            group, written = args.existing_group, []
            asked = deferred(policy.instructions, group=group, cluster_id=cluster_id, **subject)
            asked.apply(self._announce)
        else:
            group, written = self._write(name, args, cluster_id)
        probe = deferred(
            InstancePrincipal,
            admin=args.admin.ssh,
            cluster=args.cluster,
            group=group,
            managed=bool(written),
            policy_id=written[-1].id if written else None,
            operator=args.home_settings,
            **subject,
        )
        Gate(
            name,
            # IAM's replicas take up a change one by one, so one success proves little.
            GateArgs(
                probe, Deadline.of(args.timeouts, "identity"), [instance_id, *(it.id for it in written)], passes=3
            ),
            self.child(depends_on=[args.admin, *written]),
        )
        self.register_outputs({})

    def _announce(self, text: str) -> None:
        # Until a run ends, Pulumi shows only the first line of a message.
        for line in text.splitlines():
            pulumi.log.info(line, self)

    def _write(
        self, name: str, args: IdentityArgs, cluster_id: pulumi.Output[str]
    ) -> tuple[pulumi.Output[str], list[pulumi.CustomResource]]:
        instance_id, placement = args.admin.machine_id, args.placement
        unique_name = deferred(policy.principal_name, cluster=args.cluster_name, instance_id=instance_id)
        group = oci.identity.DynamicGroup(
            name,
            compartment_id=args.tenancy_id,
            name=unique_name,
            description=f"The admin host of the Slipway cluster {args.cluster_name}",
            matching_rule=instance_id.apply(policy.matching_rule),
            freeform_tags=placement.tags,
            # A rule that someone altered is repaired by a new group too. Its name is the old one's.
            opts=self.child(
                provider=args.home_provider, replace_on_changes=["matchingRule"], delete_before_replace=True
            ),
        )
        grant = oci.identity.Policy(
            name,
            compartment_id=placement.compartment_id,
            name=unique_name,
            description=f"Lets the admin host manage the Slipway cluster {args.cluster_name}",
            statements=deferred(
                policy.statements, group=group.id, compartment_id=placement.compartment_id, cluster_id=cluster_id
            ),
            freeform_tags=placement.tags,
            opts=self.child(provider=args.home_provider),
        )
        return group.id, [group, grant]
