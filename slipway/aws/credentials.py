"""One set of credentials for the provider and for Slipway's own calls."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from slipway.config.problems import Problem, error, warning
from slipway.config.provider_keys import Form, ProviderKeys
from slipway.config.provider_settings import ProviderSettings
from slipway.payload import OptionalSecret

REGION = r"[a-z]{2,4}(-[a-z]+)+-[0-9]+"
_INSTEAD = {
    "assumeRole": "Put role_arn in a profile in ~/.aws/config, and name that in aws:profile.",
    "assumeRoles": "Put role_arn in a profile in ~/.aws/config, and name that in aws:profile.",
    "assumeRoleWithWebIdentity": "Set AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE in the environment.",
    "allowedAccountIds": "Use slipway:account's awsAccountId.",
    "defaultTags": "Use slipway:tags.",
}


class AwsSettings(ProviderSettings):
    """The stack's `aws:` keys. What they leave unset is looked up anew on whichever machine runs a step."""

    prefix = "aws"

    region: str | None = None
    profile: str | None = None
    access_key: OptionalSecret = Field(default=None, exclude=True)
    secret_key: OptionalSecret = Field(default=None, exclude=True)
    token: OptionalSecret = Field(default=None, exclude=True)


PROVIDER_KEYS = AwsSettings.config_keys()


def check_provider_keys(keys: Mapping[str, Any]) -> tuple[AwsSettings, list[Problem]]:
    forms = {"region": Form(REGION, "this is not an AWS region.", "Write it like us-west-2.")}
    settings, problems = ProviderKeys("aws", PROVIDER_KEYS, forms, _INSTEAD).read(keys)
    if keys.keys() & {"accessKey", "secretKey", "token"}:
        for key in ("accessKey", "secretKey"):
            if key not in keys:
                fix = "Set aws:accessKey and aws:secretKey together, or use aws:profile."
                problems.append(error("provider", f"aws:{key}", "the stack holds only part of a key pair.", fix))
    if "token" in keys:
        message = "Pulumi stores it with the provider, so once it has expired a plain `pulumi destroy` fails."
        fix = "Export the keys in the environment instead. Or destroy with a new token and --run-program."
        problems.append(warning("provider", "aws:token", message, fix))
    return AwsSettings.model_validate(settings), problems
