"""One set of credentials for the providers and for Slipway's own calls."""

import configparser
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field
from pydantic.alias_generators import to_camel

from slipway.config.problems import Problem
from slipway.config.provider_keys import Form, ProviderKeys
from slipway.config.provider_settings import ProviderSettings
from slipway.errors import SlipwayError
from slipway.payload import OptionalSecret

AUTH_METHODS = ("apikey", "securitytoken", "instanceprincipal")
_PROFILE_KEYS = {
    "region": "region",
    "tenancy_ocid": "tenancy",
    "user_ocid": "user",
    "fingerprint": "fingerprint",
    "private_key_path": "key_file",
    "private_key_password": "pass_phrase",
}


class OciSettings(ProviderSettings):
    """The stack's `oci:` keys. What they leave unset is looked up anew on whichever machine runs a step."""

    prefix = "oci"

    region: str | None = None
    auth: str | None = None
    config_file_profile: str | None = None
    tenancy_ocid: str | None = None
    user_ocid: str | None = Field(default=None, exclude=True)
    fingerprint: str | None = Field(default=None, exclude=True)
    private_key: OptionalSecret = Field(default=None, exclude=True)
    private_key_path: str | None = Field(default=None, exclude=True)
    private_key_password: OptionalSecret = Field(default=None, exclude=True)

    def get(self, setting: str) -> str | None:
        """A setting as the provider resolves it: the stack, then the environment, then the profile."""
        return self._given(setting) or self.profile().get(_PROFILE_KEYS.get(setting, ""))

    def require(self, setting: str) -> str:
        value = self.get(setting)
        if not value:
            key = f"oci:{to_camel(setting)}"
            raise SlipwayError(
                f"OCI credentials are incomplete: {key} is not in the stack, the environment or ~/.oci/config.",
                f"Create ~/.oci/config (docs/real-account.md shows how), or set {key}.",
            )
        return value

    def check_sign_in(self) -> None:
        """The provider looks for a session in no profile but a named one, not even in DEFAULT."""
        if (self.get("auth") or "").lower() != "securitytoken":
            return
        if not self._given("config_file_profile") or "security_token_file" not in self.profile():
            raise SlipwayError(
                "oci:auth is SecurityToken, but oci:configFileProfile names no profile with a session.",
                "Run `oci session authenticate`, and set oci:configFileProfile to the profile that it writes.",
            )

    def profile(self) -> Mapping[str, str]:
        name = self._given("config_file_profile")
        path = Path.home() / ".oci" / "config"
        # The provider honours this variable only for the default profile, and only when the usual file is missing.
        if not name and not path.exists():
            path = Path(os.environ.get("OCI_CONFIG_FILE", path))
        profiles = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            profiles.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            raise SlipwayError(
                f"{path} is not a valid OCI config file.", "Give it a [DEFAULT] line and key=value lines."
            ) from None
        if name and name not in profiles:
            raise SlipwayError(
                f"oci:configFileProfile: {path} has no profile [{name}].", f"Use one of: {', '.join(profiles)}."
            )
        return profiles[name or "DEFAULT"]

    def _given(self, setting: str) -> str | None:
        stated: str | None = getattr(self.with_current_keys(), setting)
        return stated or os.environ.get(f"TF_VAR_{setting}") or os.environ.get(f"OCI_{setting.upper()}")


PROVIDER_KEYS = OciSettings.config_keys()
_FORMS = {
    "auth": Form(
        "|".join(AUTH_METHODS),
        "Slipway cannot sign requests this way.",
        "Use ApiKey, SecurityToken or InstancePrincipal.",
    ),
    "region": Form(r"[a-z]+(-[a-z]+)+-[0-9]+", "this is not an OCI region.", "Write it like us-ashburn-1."),
}


def check_provider_keys(keys: Mapping[str, Any]) -> tuple[OciSettings, list[Problem]]:
    settings, problems = ProviderKeys("oci", PROVIDER_KEYS, _FORMS).read(keys)
    return OciSettings.model_validate(settings), problems
