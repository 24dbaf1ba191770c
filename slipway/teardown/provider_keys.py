"""A destroy gives the provider the keys of the last `up`, which may have expired since."""

from collections.abc import Callable
from typing import TypeVar

from slipway.config.provider_settings import ProviderSettings
from slipway.errors import CloudError, SlipwayError
from slipway.state import current_state

Settings = TypeVar("Settings", bound=ProviderSettings)


def refuse_if_stale(settings: Settings, cluster: str, sign_in: Callable[[Settings], object]) -> None:
    """Stops before the clean-up deletes any workload of a cluster that the provider could not delete."""
    if not settings.keys_in_config:
        return
    inputs = current_state(show_secrets=True).inputs(
        f"pulumi:providers:{settings.prefix}", f"{cluster}-{settings.prefix}"
    )
    stored = {name: inputs.get(key) for key, name in settings.config_keys().items() if name in settings.key_fields()}
    current = settings.with_current_keys()
    if not inputs or stored == {name: getattr(current, name) for name in stored}:
        return
    try:
        sign_in(settings.model_copy(update=stored | {"keys_in_config": False}))
    except SlipwayError as failure:
        if not (isinstance(failure, CloudError) and failure.transient):
            raise SlipwayError(
                f"Pulumi would delete with the keys of the last `up`, and those no longer work. {failure.cause}",
                "Run `pulumi destroy --run-program -s STACK`, which uses the keys that the config has now. "
                "Before Pulumi 3.160, run `pulumi up -s STACK` and then the destroy.",
            ) from None
