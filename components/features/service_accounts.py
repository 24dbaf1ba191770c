"""The configured service accounts, and their pull secrets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import pulumi

from slipway.components.base import Component, deferred, secret
from slipway.components.features.cluster_access import ClusterAccess
from slipway.components.steps import on_host
from slipway.config.access import ServiceAccount
from slipway.config.registries import Registry
from slipway.kubernetes import accounts, pod_security
from slipway.scripts import Script

_SHOWN = {"namespace", "role", "cluster_wide", "long_lived_token"}


@dataclass(frozen=True)
class ServiceAccountsArgs:
    access: ClusterAccess
    accounts: Mapping[str, ServiceAccount]
    registries: Mapping[str, Registry] = field(default_factory=dict)
    role_arns: Mapping[str, pulumi.Output[str]] = field(default_factory=dict)  # Of the accounts that have an IAM role.


class ServiceAccounts(Component):
    """One step for all of them, which also revokes those that left the config."""

    def __init__(self, name: str, args: ServiceAccountsArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:ServiceAccounts", name, opts)
        data = pulumi.Output.from_input(accounts.script_input(args.accounts, args.registries))
        step = on_host(
            name,
            args.access.admin,
            Script("service-accounts", seconds=900),
            secret(data) if args.registries else data,
            [args.access.cluster_id],
            self.child(depends_on=[args.access]),
        )
        step.stdout.apply(partial(_warn_of_unconfined, args.accounts))
        described = {key: it.model_dump(by_alias=True, include=_SHOWN) for key, it in args.accounts.items()}
        for key, arn in args.role_arns.items():
            described[key]["awsRoleArn"] = arn
        self.accounts = deferred(lambda known, _: dict(known), known=described, _=step.id)
        self.register_outputs({"accounts": self.accounts})


def _warn_of_unconfined(configured: Mapping[str, ServiceAccount], output: str) -> None:
    for name in pod_security.unconfined(configured, output):
        pulumi.log.warn(
            f"serviceAccounts.{name}: Pod Security lets it start privileged pods in {configured[name].namespace}, "
            "whose level is not Slipway's to set unasked.\n"
            "  Fix: Give the account a new namespace, or set its podSecurity."
        )
