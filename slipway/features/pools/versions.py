"""When a managed control plane may take another version."""

from collections.abc import Iterable, Iterator

from slipway.errors import SettingError
from slipway.kubernetes.version_change import numbers, upgrade_refusal


def refusals(live: str, wanted: str, of_groups: Iterable[str]) -> Iterator[SettingError]:
    """For a version that is not the live one."""
    if refusal := upgrade_refusal(live, wanted):
        yield refusal
    elif behind := [it for it in of_groups if numbers(it)[1] < numbers(live)[1] < numbers(wanted)[1]]:
        cause = f"the upgrade to {live} is not finished: some nodes still run {behind[0].removeprefix('v')}."
        yield SettingError("kubernetes.version", cause, f'Set it to "{live}" and run `pulumi up`, then go on.')
