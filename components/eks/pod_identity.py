"""IAM roles for service accounts, which EKS's agent on each node hands to their pods."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi
from pulumi_aws import eks

from slipway.components.base import Component
from slipway.components.eks.cluster import Cluster
from slipway.components.eks.roles import Role, RoleArgs
from slipway.config.model import Config
from slipway.platforms.eks import pod_identity, policy


@dataclass(frozen=True)
class PodIdentityArgs:
    cluster: Cluster
    namespace: str
    account: str
    managed: Sequence[str] = ()  # Policies' ARNs.
    inline: pulumi.Input[str] = ""


class PodIdentity(Component):
    """Only a pod that is made after it gets the role."""

    def __init__(self, name: str, args: PodIdentityArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("eks:PodIdentity", name, opts)
        cluster = args.cluster
        about = f"The service account {args.account} of the Slipway cluster {cluster.scope.cluster}"
        trust = policy.pod_trust(cluster.scope, args.namespace, args.account)
        role = Role(name, RoleArgs(about, trust, cluster.tags, args.managed, args.inline), self.child())
        eks.PodIdentityAssociation(
            name,
            cluster_name=cluster.cluster_name,
            namespace=args.namespace,
            service_account=args.account,
            role_arn=role.arn,
            tags=cluster.tags,
            opts=self.after(role, delete_before_replace=True),
        )
        self.role_arn = role.arn
        self.register_outputs({"roleArn": role.arn})


def of_accounts(config: Config, cluster: Cluster, opts: pulumi.ResourceOptions) -> dict[str, PodIdentity]:
    return {
        name: PodIdentity(
            f"{config.name}-{pod_identity.part(config.name, name)}",
            PodIdentityArgs(cluster, account.namespace, name, account.aws_policies, pod_identity.inline(account)),
            opts,
        )
        for name, account in pod_identity.accounts(config).items()
    }
