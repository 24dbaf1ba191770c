"""A destroy gives the provider the keys of the last `up`, which may have expired since."""

from collections.abc import Callable
from typing import TypeVar

from slipway.config.provider_settings import ProviderSettings
from slipway.errors import CloudError, SlipwayError

Settings = TypeVar("Settings", bound=ProviderSettings)


def refuse_if_stale(settings: Settings, sign_in: Callable[[Settings], object]) -> None:
    """Stops before the clean-up deletes any workload of a cluster that the provider could not delete."""
    if not settings.keys_in_config:
        return
    try:
        stored = settings.with_providers_keys()
    except SlipwayError:  # The state cannot be read. If the keys are stale, the provider will say so.
        return
    try:
        sign_in(stored)
    except SlipwayError as failure:
        if not (isinstance(failure, CloudError) and failure.transient):
            raise SlipwayError(
                f"Pulumi would delete with the keys of the last `up`, and those no longer work. {failure.cause}",
                "With working keys in the config, run `pulumi destroy --run-program -s STACK`. "
                "Before Pulumi 3.160, run `pulumi up -s STACK` and then the destroy.",
            ) from None
