"""Why OCI refuses the admin host: its group, that group's rule, or the policy. The operator's credentials read them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slipway.oci.api import Api, OciError, every, found, read
from slipway.oci.iam import Iam
from slipway.oci.statements import Named, Question, holds
from slipway.platforms.oke import policy

if TYPE_CHECKING:
    from oci.identity.models import DynamicGroup


class Undecided(Exception):
    """What was read neither shows a fault nor rules one out."""


def _bare(statements: Iterable[str]) -> set[str]:
    """OCI may store a statement with other spaces and letter case than it was given."""
    return {"".join(text.lower().split()) for text in statements}


@dataclass(frozen=True)
class Principal:
    api: Api  # In the home region, which has every edit first.
    group: str  # An OCID or a name.
    policy_id: str | None  # When Slipway wrote it.
    instance_id: str
    compartment_id: str
    cluster_id: str

    def fault(self) -> str | None:
        """None when all three are right."""
        group = self._group()
        if group is None:
            return f"the dynamic GROUP {self.group} does not exist"
        matches = holds(group.matching_rule or "", self._instance())
        if matches is False:
            return f"the matching RULE of the dynamic group {group.name} leaves this host out: {group.matching_rule}"
        if fault := self._policy_fault(Named(group.id, group.name)):
            return fault
        if matches is None:
            raise Undecided(f"Slipway cannot evaluate the rule {group.matching_rule}")
        return None

    def _instance(self) -> dict[str, str]:
        own = {"id": self.instance_id, "compartment.id": self.compartment_id}
        named = {f"{prefix}.{key}": value for prefix in ("instance", "resource") for key, value in own.items()}
        return named | {"resource.type": "instance"}

    def _group(self) -> "DynamicGroup | None":
        identity, by_id = self.api.identity, self.group.startswith("ocid1.")
        group: DynamicGroup | None
        if by_id and (group := found("read the dynamic group", identity.get_dynamic_group, self.group)):
            return group if group.lifecycle_state not in ("DELETING", "DELETED") else None
        domain, _, name = self.group.lower().rpartition("/")
        if domain not in ("", "default"):
            raise Undecided("the group is in an identity domain that Slipway does not read")
        # Unlike a 404 for one group, a listing tells absent from forbidden. It may leave the rule out.
        listed: list[DynamicGroup] = every("list dynamic groups", identity.list_dynamic_groups, self.api.tenancy_id)
        named = next((it for it in listed if it.name.lower() == name and it.lifecycle_state == "ACTIVE"), None)
        group = read("read the dynamic group", identity.get_dynamic_group, named.id) if named else None
        if not group and by_id and not self.policy_id:
            raise Undecided("the group is not in the default identity domain, the only one that Slipway reads")
        return group

    def _policy_fault(self, group: Named) -> str | None:
        iam = Iam(self.api)
        if self.policy_id:
            own = next((it for it in iam.attached(self.compartment_id) if it.id == self.policy_id), None)
            written = policy.statements(self.group, self.compartment_id, self.cluster_id)
            if own is None:
                return f"the POLICY {self.policy_id} has been deleted"
            if _bare(written) - _bare(own.statements):
                return f"the POLICY {own.name} has been altered, and now says: {'; '.join(own.statements)}"
        variables = {
            "target.cluster.id": self.cluster_id,
            "target.compartment.id": self.compartment_id,
            "request.principal.id": self.instance_id,
            "request.principal.type": "instance",
        }
        try:
            ancestry = iam.ancestry(self.compartment_id)
            decision = iam.decide(Question("dynamic-group", [group], "manage", "clusters", ancestry, variables))
        except OciError as failure:
            if self.policy_id and failure.missing:
                return None  # Only a deny further up is left unread.
            raise
        if decision.granted is None:
            raise Undecided(f"it depends on {decision.because}")
        return None if decision.granted else f"no POLICY lets the dynamic group {group.name} manage this cluster"
