"""The provider of Slipway's steps, for stacks that disable default providers."""

import pulumi
import pulumi_command

from slipway.runtime.state import State


def command_provider(name: str, state: State) -> pulumi.ProviderResource | None:
    """None while the default one will do. It stays once made, since older engines replace what changes provider."""
    live = [it.name for it in state.of_type("pulumi:providers:command")]
    disabled = pulumi.Config("pulumi").get_object("disable-default-providers") or []
    if name not in live and not {"*", "command"}.intersection(disabled):
        return None
    defaults = [] if name in live else [pulumi.Alias(name=it) for it in live if it.startswith("default")]
    return pulumi_command.Provider(name, opts=pulumi.ResourceOptions(aliases=defaults[-1:]))
