"""What the components share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import pulumi
from pydantic.alias_generators import to_camel

T = TypeVar("T")


class Component(pulumi.ComponentResource):
    """Type tokens and child names are part of every URN in users' states: renaming one needs an alias."""

    def __init__(self, type_token: str, name: str, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"slipway:{type_token}", name, None, opts)

    def child(self, **options: Any) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self, **options)

    def after(self, *resources: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
        """The options of a child that depends on these."""
        return self.child(depends_on=list(resources), **options)


def stack_name() -> str:
    """As a user would type it after `-s`. Backends other than Pulumi Cloud have one fixed organization."""
    return f"{pulumi.get_organization()}/{pulumi.get_stack()}".removeprefix("organization/")


def secret(value: pulumi.Output[str]) -> pulumi.Output[str]:
    return cast("pulumi.Output[str]", pulumi.Output.secret(cast("Any", value)))


def deferred(build: Callable[..., T], **arguments: Any) -> pulumi.Output[T]:
    """`build(**arguments)` once every argument is known, with their dependencies and their secrecy."""
    return pulumi.Output.all(**arguments).apply(lambda known: build(**known))


@dataclass(frozen=True)
class PlatformOutputs:
    """What every platform exports."""

    api_endpoint: pulumi.Output[str]
    bastion_address: pulumi.Output[str]
    admin_address: pulumi.Output[str]
    ingress_address: pulumi.Output[str]
    apps_domain: str
    name_servers: pulumi.Output[list[str]]
    service_accounts: pulumi.Output[dict[str, dict[str, Any]]]

    def by_name(self) -> dict[str, Any]:
        return {to_camel(name): value for name, value in vars(self).items()}
