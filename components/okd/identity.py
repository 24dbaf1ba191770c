"""The IAM user whose key the cluster keeps."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_aws import iam

from slipway.aws.policy import Scope
from slipway.components.base import Component, deferred
from slipway.platforms.aws_okd import names, operator_policy


@dataclass(frozen=True)
class IdentityArgs:
    scope: Scope  # Its cluster is the infra ID.
    vpc_id: pulumi.Output[str]
    worker_role: str  # Its name, without the suffix that Pulumi adds.
    mints: bool
    tags: Mapping[str, str]


class Identity(Component):
    """Its key is no resource, since state would hold it. Steps make it, and it goes with the user."""

    def __init__(self, name: str, args: IdentityArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("okd:Identity", name, opts)
        own = names.user_name(args.scope.cluster)
        document = deferred(
            operator_policy.document,
            scope=args.scope,
            vpc_id=args.vpc_id,
            worker_role=args.worker_role,
            mints=args.mints,
        )
        policy = iam.Policy(name, name=own, policy=document, tags=args.tags, opts=self.child())
        user = iam.User(
            name, name=own, permissions_boundary=policy.arn, force_destroy=True, tags=args.tags, opts=self.child()
        )
        iam.UserPolicyAttachment(name, user=user.name, policy_arn=policy.arn, opts=self.child())
        self.user_id, self.boundary = user.unique_id, policy.arn
        self.register_outputs({})
