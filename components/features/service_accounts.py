"""The configured service accounts, and their pull secrets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import pulumi

from slipway.components.base import Component, deferred, secret
from slipway.components.features.cluster_access import ClusterAccess
from slipway.config.access import ServiceAccount
from slipway.config.model import Config
from slipway.kubernetes import accounts, pod_security
from slipway.scripts import Script

_SHOWN = {"namespace", "role", "cluster_wide", "long_lived_token"}


@dataclass(frozen=True)
class ServiceAccountsArgs:
    config: Config
    access: ClusterAccess
    role_arns: Mapping[str, pulumi.Output[str]] = field(default_factory=dict)  # Of the accounts that have an IAM role.


class ServiceAccounts(Component):
    """One step for all of them, which also revokes those that left the config."""

    def __init__(self, name: str, args: ServiceAccountsArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("index:ServiceAccounts", name, opts)
        configured, registries = args.config.service_accounts, args.config.registries
        data = pulumi.Output.from_input(accounts.script_input(configured, registries))
        script = Script("service-accounts", seconds=900)
        step = args.access.run(name, script, secret(data) if registries else data, self.after(args.access))
        step.stdout.apply(partial(_warn_of_unconfined, configured))
        described = {key: it.model_dump(by_alias=True, include=_SHOWN) for key, it in configured.items()}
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
