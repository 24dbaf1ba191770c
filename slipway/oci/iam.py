"""Reads the policies that apply to a compartment, and decides whether they grant a permission."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slipway.oci.api import Api, Memo, every, read
from slipway.oci.statements import Named, Question, applies, effect

if TYPE_CHECKING:
    from oci.identity import models


@dataclass(frozen=True)
class Policy:
    id: str
    name: str
    statements: Sequence[str]
    depth: int  # Of its compartment, below the tenancy.


@dataclass(frozen=True)
class Decision:
    granted: bool | None
    because: str = ""  # The statement that leaves it in doubt.


class Iam:
    def __init__(self, api: Api) -> None:
        self._api, self._memo = api, Memo()

    def ancestry(self, compartment_id: str) -> list[Named]:
        return self._memo.get(self._ancestry, compartment_id)

    def policies(self, ancestry: Sequence[Named]) -> list[Policy]:
        asked = [self._memo.start(self.attached, it.id, depth) for depth, it in enumerate(ancestry)]
        return [policy for answer in asked for policy in answer.result()]

    def attached(self, compartment_id: str, depth: int = 0) -> list[Policy]:
        listed: list[models.Policy] = every("list policies", self._api.identity.list_policies, compartment_id)
        return [Policy(it.id, it.name, it.statements, depth) for it in listed if it.lifecycle_state == "ACTIVE"]

    def decide(self, question: Question) -> Decision:
        answers = [
            (effect(text), applies(text, policy.depth, question), f'"{text}" in the policy {policy.name}')
            for policy in self.policies(question.ancestry)
            for text in policy.statements
            if effect(text) in ("allow", "deny")
        ]
        allowing = [(answer, source) for kind, answer, source in answers if kind == "allow" and answer is not False]
        if not allowing:
            return Decision(False)
        # A deny has exceptions that no listing shows, such as the default administrators.
        if denying := [source for kind, answer, source in answers if kind == "deny" and answer is not False]:
            return Decision(None, denying[0])
        return Decision(True) if any(answer for answer, _ in allowing) else Decision(None, allowing[0][1])

    def _ancestry(self, compartment_id: str) -> list[Named]:
        if compartment_id.startswith("ocid1.tenancy."):
            return [Named(compartment_id, "")]
        compartment: models.Compartment = read("read a compartment", self._api.identity.get_compartment, compartment_id)
        return [*self.ancestry(compartment.compartment_id), Named(compartment_id, compartment.name)]
