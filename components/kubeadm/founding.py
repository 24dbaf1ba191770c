"""What state keeps of a cluster's founding, for the runs that follow."""

from collections.abc import Sequence

import pulumi
from pulumi_command import local

from slipway.components.base import Component
from slipway.components.kubeadm.member import Member
from slipway.components.steps import record
from slipway.config.model import Config
from slipway.kubeadm import live


def record_founding(
    cluster: Component,
    name: str,
    config: Config,
    recorded: Sequence[str] | None,
    members: Sequence[Member],
    init: pulumi.Resource,
) -> pulumi.Resource:
    """Depend on the result to come after the init, and after state has answers of it."""
    ids = [member.host.machine_id for member in members] if recorded is None else recorded
    founders = local.Command(
        f"{name}-{live.FOUNDERS_RECORD}",
        # The next run reads it without the passphrase, and a machine's ID is secret only by descent.
        stdin=pulumi.Output.unsecret(pulumi.Output.json_dumps({"machines": ids})),
        add_previous_output_in_env=False,
        opts=cluster.child(depends_on=[init]),
    )
    return record(f"{name}-{live.RECORD}", live.fixed_settings(config), cluster.child(depends_on=[init, founders]))
