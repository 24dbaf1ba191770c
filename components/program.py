"""The Pulumi program: from the stack's config to its platform."""

import asyncio
from collections.abc import Sequence

import pulumi
from pulumi.runtime import config as runtime_config

from slipway.components.base import Component, PlatformOutputs, stack_name
from slipway.components.irreplaceable import refusing_replacement
from slipway.components.steps import command_provider, record, steps_python, steps_will_run
from slipway.components.teardown.guard_chain import Protection
from slipway.config.model import Config
from slipway.config.problems import Problem
from slipway.config.provider_settings import ProviderSettings
from slipway.config.stack_file import as_written
from slipway.errors import SlipwayError
from slipway.platforms import preflight, registry
from slipway.platforms.parse import parse
from slipway.preflight.checks import Purpose, Request, refusals
from slipway.runtime import backend
from slipway.runtime.startup import loading
from slipway.runtime.state import StackRecord, State, read_state
from slipway.runtime.system import refuse_windows
from slipway.runtime.workspace import Workspace, requested_restore


def main() -> None:
    # Only an exception stops a run. A program that logs an error and returns has its whole stack deleted.
    try:
        _build()
    except (SlipwayError, ExceptionGroup) as failure:
        said = [f"{it.path}: " * (it.path != "config") + f"{it.message}\nFix: {it.fix}" for it in refusals(failure)]
        raise pulumi.RunError(_named("\n\n".join(said))) from None


def _build() -> None:
    refuse_windows()
    steps_python()
    keys = runtime_config.get_config_env() | runtime_config.CONFIG.get()
    decrypted = [key for key in keys if runtime_config.is_config_secret(key)]
    parsed = parse(as_written(keys, pulumi.get_stack()), decrypted=decrypted)
    _report("The stack's config has errors", parsed.problems)
    config = parsed.config
    assert config is not None

    if isinstance(parsed.provider, ProviderSettings) and parsed.provider.keys_in_config and steps_will_run():
        # Steps read the keys this way, so it must work before anything is built.
        backend.decrypted_config(stack_name())
    purpose: Purpose = "preview" if pulumi.runtime.is_dry_run() else "up"
    platform = registry.of_config(config)
    with loading(platform.cloud.slow_imports if platform.cloud else ()):
        state = read_state(f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}")
        request = Request(config, parsed.provider, state, purpose, restore=requested_restore())
        found = preflight.examine(request, with_lost_hosts=False)
    if found.plan is not None and any(problem.severity == "error" for problem in found.problems):
        _warn(preflight.lost_hosts(request))
    _report("Preflight found errors", found.problems)
    assert found.plan is not None

    outputs: PlatformOutputs = platform.build(config, found.plan, _foundation(config, state))
    for name, value in outputs.by_name().items():
        pulumi.export(name, value)
    # This asks the cloud while Pulumi starts its providers. Pulumi waits for every output before the run ends.
    pulumi.Output.all(asyncio.to_thread(preflight.lost_hosts, request)).apply(lambda found: _warn(found[0]))


def _foundation(config: Config, state: State) -> pulumi.ResourceOptions:
    """Declares what comes before the platform, and gives the options of the platform's top-level resources."""
    provider = command_provider(f"{config.name}-command", state)
    opts = pulumi.ResourceOptions(
        providers=[provider] if provider else [], transformations=[refusing_replacement(state)]
    )
    built = StackRecord(name=config.name, platform=config.platform.name)
    own = pulumi.ResourceOptions(provider=provider, protect=config.protect)
    marker = record(config.name, built, own)
    if config.protect:
        opts = opts.merge(Protection(config, state, marker, opts).first())
    # A destroy runs no program, and its preview shows little but resources' names.
    loses = "resets-every-machine-and-erases-etcd" if config.hosts else "deletes-every-volume-not-set-to-Retain"
    Component("index:Warning", f"{config.name}-destroy-{loses}", opts).register_outputs({})
    return opts


def _warn(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if problem.severity == "warning":
            pulumi.log.warn(_named(str(problem)))


def _report(heading: str, problems: Sequence[Problem]) -> None:
    _warn(problems)
    if errors := [str(problem) for problem in problems if problem.severity == "error"]:
        raise pulumi.RunError(_named(f"{heading}, so nothing was changed.\n\n" + "\n".join(errors)))


def _named(message: str) -> str:
    return Workspace(stack_name()).named(message)
