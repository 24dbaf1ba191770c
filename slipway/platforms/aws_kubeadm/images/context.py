"""A stack's account and region, as the image commands use them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from slipway.aws import sdk
from slipway.aws.api import Api, AwsError, calling, every
from slipway.aws.credentials import AwsSettings
from slipway.aws.live import LiveState
from slipway.aws.preflight.account import refuse_another
from slipway.config.model import Config
from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.gates.wait import GateFailed, NotYet, Observation, Ready
from slipway.preflight.checks import Request
from slipway.runtime.report import Report
from slipway.runtime.state import State

P = ParamSpec("P")
T = TypeVar("T")
CONSISTENT_SECONDS = 60


@dataclass(frozen=True)
class BuildContext:
    stack: str
    config: Config
    settings: AwsSettings
    state: State
    api: Api
    report: Report

    @staticmethod
    def open(stack: str, config: Config, settings: AwsSettings, state: State, report: Report) -> "BuildContext":
        api = Api(settings)
        refuse_another(Request(config, settings, state, "up"), api.account, LiveState(state))
        return BuildContext(stack, config, settings.model_copy(update={"region": api.region}), state, api, report)

    def command(self, verb: str, *arguments: str) -> str:
        return f"`{' '.join(['slipway image', verb, '-s', self.stack, *arguments])}`"

    def images(self, *filters: sdk.Filter, shared: bool = False) -> list[sdk.Image]:
        """The account's own, or those that are shared with it."""
        call = self.api.ec2.describe_images
        if shared:
            return every(call, lambda it: it["Images"], Filters=filters, ExecutableUsers=["self"])
        return every(call, lambda it: it["Images"], Filters=filters, Owners=["self"], IncludeDisabled=True)

    def instances(self, *filters: sdk.Filter) -> list[sdk.Instance]:
        return self.api.instances(*filters)

    def call(self, purpose: str, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """EC2 may deny for some seconds that what it has just made exists."""

        def attempt() -> T:
            with calling(purpose):
                return call(*args, **kwargs)

        try:
            return Retry(purpose, CONSISTENT_SECONDS, self.report, policy=_while_missing).call(attempt)
        except GateFailed:
            return attempt()  # For EC2's own refusal, which callers know by its code.

    def until(
        self, name: str, look: Callable[[], Observation], seconds: float, setting: str | None = None, passes: int = 1
    ) -> Ready:
        return Retry(name, seconds, self.report, setting=setting).until(look, passes)


def _while_missing(failure: SlipwayError) -> NotYet | None:
    """Other failures are not retried, since a create that got through would then be made twice."""
    return NotYet(failure.cause, failure.fix) if isinstance(failure, AwsError) and failure.missing else None
