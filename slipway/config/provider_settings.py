"""A provider's settings as steps get them. Keys expire and are rotated, so steps store none and look them up."""

from typing import Any, ClassVar, Self

from pydantic import model_validator
from pydantic.alias_generators import to_camel

from slipway import workspace
from slipway.payload import Payload
from slipway.runtime import stack_config


class ProviderSettings(Payload):
    """A field with `exclude=True` is one of the keys."""

    prefix: ClassVar[str]
    keys_in_config: bool = False

    @model_validator(mode="before")
    @classmethod
    def _mark_keys(cls, data: Any) -> Any:
        holds_keys = isinstance(data, dict) and any(data.get(name) for name in cls.key_fields())
        return data | {"keys_in_config": True} if holds_keys else data

    @classmethod
    def key_fields(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.exclude]

    @classmethod
    def config_keys(cls) -> dict[str, str]:
        """Each key of the stack's config, without its prefix, and its field."""
        return {to_camel(name): name for name in cls.model_fields if name != "keys_in_config"}

    def with_current_keys(self) -> Self:
        if not self.keys_in_config:
            return self
        if (config := stack_config.of_this_run()) is None:
            if any(getattr(self, name) for name in self.key_fields()):
                return self
            config = stack_config.decrypted(workspace.stack())
        keys = {name: config.get(f"{self.prefix}:{to_camel(name)}", "") for name in self.key_fields()}
        cleaned = {name: (key if name.endswith("password") else key.strip()) or None for name, key in keys.items()}
        return self.model_copy(update=cleaned)

    def provider_arguments(self) -> dict[str, Any]:
        """An explicit provider inherits nothing from the stack's config."""
        return {name: value for name in self.config_keys().values() if (value := getattr(self, name)) is not None}
