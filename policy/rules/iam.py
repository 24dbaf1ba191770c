"""Rules for least privilege. They catch what is plainly too wide, and cannot prove that a permission is needed."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .resource import Resource

_READS = re.compile(r"[\w-]+:(Describe|List)\w*\*?")
_WIDE_POLICY = re.compile(r"(AdministratorAccess|PowerUserAccess|FullAccess)[\w-]*$")
_DYNAMIC_GROUPS = (
    "oci:Identity/dynamicGroup:DynamicGroup",
    "oci:Identity/domainsDynamicResourceGroup:DomainsDynamicResourceGroup",
)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def on_aws(resource: Resource) -> Iterator[str]:
    """AWS policies name their actions, scope their writes, and trust somebody in particular."""
    if not resource.type.startswith("aws:iam/"):
        return
    listed = resource.get("managedPolicyArns") or resource.get("policyArns") or ()
    for arn in filter(None, (resource.get("policyArn"), *listed)):
        if _WIDE_POLICY.search(arn):
            yield f"{arn} grants everything in its reach. Attach a narrower policy."
    inline = (it.get("policy") for it in resource.get("inlinePolicies") or ())
    for document in filter(None, (resource.get("policy"), resource.get("assumeRolePolicy"), *inline)):
        parsed = json.loads(document if isinstance(document, str) else json.dumps(document, default=_unwrapped))
        for statement in _listed(parsed.get("Statement")):
            if statement.get("Effect") == "Allow":
                yield from _too_wide(statement)


def _unwrapped(proxy: Any) -> Any:
    return dict(proxy) if isinstance(proxy, Mapping) else list(proxy)


def _too_wide(statement: dict[str, Any]) -> Iterator[str]:
    actions, principal = _listed(statement.get("Action")), statement.get("Principal")
    if "NotAction" in statement or any(action == "*" or action.endswith(":*") for action in actions):
        yield "A statement allows whole services. List the actions."
    elif not statement.get("Condition") and ("NotResource" in statement or "*" in _listed(statement.get("Resource"))):
        for action in (action for action in actions if not _READS.fullmatch(action)):
            yield f"{action} is allowed on every resource. Name the resources, or add a condition."
    trusted = _listed(principal.get("AWS") if isinstance(principal, dict) else principal)
    if "*" in trusted and not statement.get("Condition"):
        yield "Anybody may assume this role. Name the principal."


def on_oci(resource: Resource) -> Iterator[str]:
    """OCI's dynamic groups match single machines, and its statements are scoped."""
    if resource.type in _DYNAMIC_GROUPS:
        matched_by = set(re.findall(r"([\w.-]+)\s*!?=", resource.get("matchingRule")))
        if "!=" in resource.get("matchingRule") or not matched_by <= {"instance.id", "resource.id"}:
            yield "This rule can match machines that nobody chose. Match by instance.id."
    if resource.type == "oci:Identity/policy:Policy":
        for statement in resource.get("statements"):
            words = statement.lower().split()
            if "all-resources" in words:
                yield f"`{statement}` covers every kind of resource. Name the kinds."
            elif "where" not in words and {"any-user", "any-group", "manage"} & set(words):
                yield f"`{statement}` is not limited to one cluster or workload. Add a where clause."
