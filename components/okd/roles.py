"""The nodes' instance profiles."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from slipway.aws import policy as shared
from slipway.components.aws.roles import Grant, profile_with
from slipway.components.base import Component, deferred
from slipway.platforms.aws_okd import policy


@dataclass(frozen=True)
class RolesArgs:
    scope: shared.Scope  # Its cluster is the infra ID.
    vpc_id: pulumi.Output[str]
    bucket: str
    tags: Mapping[str, str]


class Roles(Component):
    """`profiles` has each role's profile's name."""

    def __init__(self, name: str, args: RolesArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("okd:Roles", name, opts)
        grants: dict[str, dict[str, pulumi.Input[str]]] = {
            "control-plane": {
                "cloud-controller": deferred(shared.control_plane, scope=args.scope, vpc_id=args.vpc_id),
                "bootstrap-config": policy.bootstrap(args.scope, args.bucket),
            },
            "worker": {"describe": policy.worker(args.scope)},
        }
        description, self.profiles = f"Nodes of the Slipway cluster {args.scope.cluster}", {}
        for role, policies in grants.items():
            listed = [Grant(f"{name}-{role}-{purpose}", purpose, document) for purpose, document in policies.items()]
            self.profiles[role] = profile_with(self, f"{name}-{role}", description, args.tags, listed)
        self.register_outputs({})
