"""The policies that give a service account's pods permissions in OCI. Conditions single them out."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slipway.config.cloud_permissions import OciPermission
from slipway.config.model import Config
from slipway.config.problems import Checks, Problem, error
from slipway.platforms.oke.policy import place
from slipway.runtime.state import State

_MOST_STATEMENTS = 50


@dataclass(frozen=True)
class Grant:
    """One policy. It lives in the compartment that it is about, since a policy cannot reach above or beside its own."""

    cluster: str
    namespace: str
    account: str
    compartment_id: str
    permissions: Sequence[OciPermission]

    @property
    def resource_name(self) -> str:
        return f"{self.cluster}-workload-{self.account}-{_digest(self.compartment_id)}"

    def policy_name(self, cluster_id: str) -> str:
        """Unique in the tenancy, within OCI's 100 characters."""
        return f"slipway-{self.cluster}-{self.account[:40]}-{_digest(cluster_id + self.resource_name)}"

    def statements(self, cluster_id: str) -> list[str]:
        pod = {
            "type": "workload",
            "cluster_id": cluster_id,
            "namespace": self.namespace,
            "service_account": self.account,
        }
        who, found = [(f"request.principal.{key}", value) for key, value in pod.items()], []
        for it in self.permissions:
            where = ", ".join(f"{variable} = '{value}'" for variable, value in (*who, *sorted(it.where.items())))
            what = f"{it.verb} {it.resource_type} in {place(self.compartment_id)}"
            found.append(f"Allow any-user to {what} where all {{{where}}}")
        return list(dict.fromkeys(found))

    def is_written(self, state: State) -> bool:
        cluster_id = "".join(it.id for it in state.of_type("oci:ContainerEngine/cluster:Cluster"))
        written = state.inputs("oci:Identity/policy:Policy", self.resource_name)
        return written.get("statements") == self.statements(cluster_id)


def grants(config: Config, own_compartment_id: str) -> Iterator[Grant]:
    for name, account in sorted(config.service_accounts.items()):
        by_compartment: dict[str, list[OciPermission]] = {}
        for permission in account.oci_permissions:
            by_compartment.setdefault(permission.compartment_id or own_compartment_id, []).append(permission)
        yield from (Grant(config.name, account.namespace, name, *it) for it in by_compartment.items())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _limits(config: Config) -> Iterator[Problem]:
    for grant in grants(config, config.account.oci_compartment_id or ""):
        path = f"serviceAccounts.{grant.account}.ociPermissions"
        if config.identity.existing:
            message = "these need a policy, and with identity.existing Slipway writes nothing to IAM."
            yield error("unsupported", path, message, "Remove them, and have an administrator write the policy.")
        if len(grant.permissions) > _MOST_STATEMENTS:
            message = f"{len(grant.permissions)} are for one compartment, and a policy holds {_MOST_STATEMENTS}."
            yield error("limit", path, message, "Use fewer, as with a family of resource types.")


CHECKS: Checks = {_limits: set()}
