"""Refuses `pulumi up --replace` of a step whose output the live hosts depend on."""

import shlex

import pulumi

from slipway.runtime.state import COMMAND, State

_LOSSES = {
    "key": "The hosts know only the key that it holds, so a new one would lock Slipway out of them.",
    "okd-files": "The cluster's admin credentials are among its files, and new ones would not open the cluster.",
}
_FIX = "Leave it out of --replace. To rebuild a cloud host, replace its machine alone: --replace '**Instance::NAME'."


def refusing_replacement(state: State) -> pulumi.ResourceTransformation:
    live = {it.name: it for it in state.of_type(COMMAND)}

    def transform(resource: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        if resource.type_ != COMMAND or resource.name not in live:
            return None
        props = dict(resource.props)
        loss = _LOSSES.get(live[resource.name].verb)
        if not loss or props.get("triggers") != live[resource.name].inputs.get("triggers"):
            return None
        refusal = f"{resource.name} cannot be replaced. {loss}\nFix: {_FIX}"
        # A run fails with any of its outputs.
        pulumi.Output.all(_refuse_in_preview(resource.resource, live[resource.name].id, refusal))
        # Pulumi ignores this `create` unless it is told to replace the step. That covers --skip-preview.
        props["create"] = f"echo {shlex.quote(refusal)} >&2; exit 1"
        ignored = pulumi.ResourceOptions(ignore_changes=["create"])
        return pulumi.ResourceTransformationResult(props, pulumi.ResourceOptions.merge(resource.opts, ignored))

    return transform


async def _refuse_in_preview(step: pulumi.Resource, live_id: str, refusal: str) -> None:
    """A step keeps its ID, unless it is to be replaced."""
    assert isinstance(step, pulumi.CustomResource)
    if pulumi.runtime.is_dry_run() and await step.id.future() != live_id:
        raise pulumi.RunError(refusal)
