"""The bastion's logins that can only forward to the API."""

from dataclasses import dataclass

import pulumi

from slipway import ports
from slipway.components.base import Component, deferred
from slipway.components.ready_host import UsableHost
from slipway.config.model import Config
from slipway.features.access import tunnel
from slipway.scripts import Script


@dataclass(frozen=True)
class TunnelUsersArgs:
    config: Config
    bastion: UsableHost
    api: pulumi.Output[str] | None = None  # A managed cluster's endpoint. The others' is their internal load balancer.


class TunnelUsers(Component):
    """One step, which is there with no users too, to revoke the last. It waits for no gate of the cluster's."""

    def __init__(self, name: str, args: TunnelUsersArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:TunnelUsers", name, opts)
        api = f"{args.config.api_name}:{ports.API}" if args.api is None else args.api
        data = deferred(tunnel.script_input, api=api, users=args.config.access.tunnel_users)
        args.bastion.run(f"{name}-{tunnel.STEP}", Script("tunnel-users", as_root=True), data, self.after(args.bastion))
        self.register_outputs({})
