"""The waits inside a kubeadm step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from slipway.gates.probe import diagnosed
from slipway.gates.wait import NotYet, Observation, Ready, wait
from slipway.kubeadm.remote import HostScriptError
from slipway.kubernetes.kubectl import KubectlError
from slipway.runtime.report import Report

T = TypeVar("T")
PATIENCE = 30  # For what has no reason to heal: longer than an election or a balancer's health checks take.
BUSY_PATIENCE = 120  # For an API that is there, and may only be busy with a change of etcd.


@dataclass(frozen=True)
class Progress:
    name: str
    seconds: int
    report: Report
    setting: str | None = "timeouts.api"

    def until(self, probe: Callable[[], Observation]) -> Ready:
        look = partial(diagnosed, probe)
        return wait(self.name, look, seconds=self.seconds, setting=self.setting, report=self.report)

    def insist(self, purpose: str, call: Callable[[], T]) -> T:
        """For a call through the balancer, which may still lead to an API server that has just gone."""

        def attempt() -> Observation:
            try:
                answers.append(call())
            except (HostScriptError, KubectlError) as failure:
                fix = f"{failure.fix}\n{failure.cause}"
                return NotYet(f"the API does not let Slipway {purpose}", fix, BUSY_PATIENCE)
            return Ready(f"the API let Slipway {purpose}")

        # Not as the observation's value, which a gate's history may keep.
        answers: list[T] = []
        if not isinstance(diagnosed(attempt), Ready):  # Only a wait is worth a status line.
            self.until(attempt)
        return answers[-1]
