"""A provider's settings as steps get them. Keys expire and are rotated, so steps store none and look them up."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import model_validator
from pydantic.alias_generators import to_camel

from slipway.payload import Payload
from slipway.runtime import stack_config, workspace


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
        # The program and the CLI have just read theirs. Those in a step's input are from an earlier release's `up`.
        if not self.keys_in_config or (self._has_keys() and not stack_config.is_step()):
            return self
        current = self._with_keys_of(stack_config.decrypted(workspace.stack()))
        # Pulumi may have had the config from elsewhere, as with --config-file.
        return current if current._has_keys() else self.with_providers_keys()

    def with_providers_keys(self) -> Self:
        return self._with_keys_of(stack_config.of_provider(workspace.stack(), self.prefix))

    def _with_keys_of(self, config: Mapping[str, str]) -> Self:
        keys = {name: config.get(f"{self.prefix}:{to_camel(name)}", "") for name in self.key_fields()}
        cleaned = {name: (key if name.endswith("password") else key.strip()) or None for name, key in keys.items()}
        return self.model_copy(update=cleaned | {"keys_in_config": False})

    def _has_keys(self) -> bool:
        return any(getattr(self, name) for name in self.key_fields())

    def provider_arguments(self) -> dict[str, Any]:
        """An explicit provider inherits nothing from the stack's config."""
        return {name: value for name in self.config_keys().values() if (value := getattr(self, name)) is not None}
