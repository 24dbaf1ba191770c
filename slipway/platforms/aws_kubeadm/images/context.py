"""A stack's account and region, as the image commands use them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slipway.aws.api import Api, AwsError, calling
from slipway.aws.credentials import AwsSettings
from slipway.aws.live import LiveState
from slipway.aws.preflight.account import refuse_another
from slipway.aws.tags import Item
from slipway.config.model import Config
from slipway.gates.wait import NotYet, Observation, Ready, wait
from slipway.preflight.checks import Request
from slipway.runtime.report import Report
from slipway.runtime.state import State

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

    def listed(self, noun: str, key: str, **arguments: Any) -> list[Item]:
        with calling(f"list the region's {noun.replace('_', ' ')} for an image command"):
            return self.api.every("ec2", f"describe_{noun}", key, **arguments)

    def instances(self, *filters: Item) -> list[Item]:
        found = (it for each in self.listed("instances", "Reservations", Filters=filters) for it in each["Instances"])
        return [it for it in found if it["State"]["Name"] != "terminated"]

    def call(self, purpose: str, operation: str, **arguments: Any) -> Item:
        """EC2 may deny for some seconds that what it has just made exists."""
        deadline = time.monotonic() + CONSISTENT_SECONDS
        while True:
            try:
                with calling(purpose):
                    return dict(getattr(self.api.ec2, operation)(**arguments))
            except AwsError as failure:
                if not failure.missing or time.monotonic() >= deadline:
                    raise
                time.sleep(1)

    def until(
        self, name: str, look: Callable[[], Observation], seconds: float, setting: str | None = None, passes: int = 1
    ) -> Ready:
        """Waits through throttling and outages too."""

        def probe() -> Observation:
            try:
                return look()
            except AwsError as failure:
                if not failure.transient:
                    raise
                return NotYet(failure.cause, failure.fix)

        clock, sleep, report = time.monotonic, time.sleep, self.report
        return wait(
            name, probe, seconds=seconds, passes=passes, setting=setting, report=report, clock=clock, sleep=sleep
        )
