"""What a build asks of IAM. One that could start machines but not remove them must not begin."""

from slipway.aws.preflight import permissions
from slipway.errors import SettingError, SlipwayError
from slipway.platforms.aws_kubeadm.images.context import BuildContext

_ALWAYS = """RunInstances StopInstances TerminateInstances CreateTags CreateImage DeregisterImage DeleteSnapshot
CreateSecurityGroup AuthorizeSecurityGroupIngress DeleteSecurityGroup"""
_OWN_NETWORK = """CreateVpc DeleteVpc CreateSubnet DeleteSubnet CreateRoute
CreateInternetGateway AttachInternetGateway DetachInternetGateway DeleteInternetGateway"""


def needed(*, own_network: bool, sharing: bool) -> set[str]:
    """Beside those that only read."""
    names = [*_ALWAYS.split(), *_OWN_NETWORK.split() * own_network, *["ModifyImageAttribute"] * sharing]
    return {f"ec2:{name}" for name in names}


def require(context: BuildContext, *, sharing: bool) -> None:
    if "permissions" in context.config.preflight.skip:
        return
    try:
        denied = permissions.ruled_out(
            context.api, needed(own_network=not context.config.network.existing, sharing=sharing)
        )
    except SlipwayError as failure:
        context.report(f"warning: the right to build, and to clean up, could not be checked. {failure.cause}")
        return
    if denied:
        cause = f"{context.api.account.caller} lacks what a build and its clean-up need: {', '.join(sorted(denied))}."
        raise SettingError("aws:profile", cause, "Allow those actions, or switch credentials.")
