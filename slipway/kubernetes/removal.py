"""Deleting workloads from a cluster that is about to go, past whatever would put them back or hold them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import KubectlError, get, kubectl
from slipway.kubernetes.objects import Kinds, Other
from slipway.kubernetes.workloads import Object
from slipway.runtime.report import Report

FENCE = "slipway-destroy"
_ADMISSION = "admissionregistration.k8s.io/v1"
_DELETE = ("delete", "--wait=false", "--ignore-not-found")


class Removal:
    """It deletes and never evicts, so disruption budgets have no say."""

    def __init__(self, admin: SshHost, report: Report) -> None:
        self._admin, self._report = admin, report

    def fence(self) -> None:
        """Keeps StatefulSets, operators and GitOps agents from making anew what is deleted."""
        self._kubectl(("apply", "--server-side", "--validate=false"), _fence())

    def delete(self, objects: Sequence[Object]) -> None:
        self._past_dead_webhooks(_DELETE, objects)

    def hurry(self, lingering: Sequence[Object]) -> None:
        """A dead node never confirms that its pods have stopped, and a dead webhook keeps finalizers in place."""
        pods = [it for it in lingering if it.kind == "Pod"]
        self._past_dead_webhooks((*_DELETE, "--force", "--grace-period=0"), pods)
        others = [it for it in lingering if it.kind != "Pod"]
        try:
            self._past_dead_webhooks(("annotate", "--dry-run=server", "--overwrite", f"{FENCE}=probe"), others)
        except KubectlError as failure:
            self._report(f"Could not tell what holds {', '.join(map(str, others))}: {failure.cause}")

    def _past_dead_webhooks(self, command: Sequence[str], objects: Sequence[Object]) -> None:
        manifests = [_manifest(it) for it in objects]
        try:
            self._kubectl(command, manifests)
        except KubectlError as failure:
            if not self._remove_webhooks(set(re.findall(r'failed calling webhook "([^"]+)"', failure.stderr))):
                raise

    def _remove_webhooks(self, names: set[str]) -> bool:
        if not names:
            return False
        found = get(self._admin, Kinds[Other]("validatingwebhookconfigurations,mutatingwebhookconfigurations"))
        dead = [Object.of(it) for it in found if any(hook["name"] in names for hook in it.get("webhooks", []))]
        self._report(f"Deleting {', '.join(map(str, dead))}, whose webhook does not answer.")
        self._kubectl(_DELETE, [_manifest(it) for it in dead])
        return bool(dead)

    def _kubectl(self, command: Sequence[str], manifests: Sequence[Mapping[str, Any]]) -> None:
        if manifests:
            document = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
            kubectl(self._admin, *command, "--filename=-", stdin=document)


def _manifest(it: Object) -> dict[str, Any]:
    metadata = {"name": it.name, **({"namespace": it.namespace} if it.namespace else {})}
    return {"apiVersion": it.api_version, "kind": it.kind, "metadata": metadata}


def _fence() -> list[dict[str, Any]]:
    def rule(group: str, resource: str, *operations: str) -> dict[str, Any]:
        return {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations}

    rules = [
        rule("", "services", "CREATE", "UPDATE"),
        rule("", "persistentvolumeclaims", "CREATE"),
        rule("networking.k8s.io", "ingresses", "CREATE"),
    ]
    allowed = (
        "request.kind.kind == 'Service' && (object.spec.type != 'LoadBalancer'"
        " || (oldObject != null && oldObject.spec.type == 'LoadBalancer'))"
    )
    message = "This cluster is being destroyed. To keep it, run `pulumi up`."
    policy = {
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": rules},
        "validations": [{"expression": allowed, "message": message}],
    }
    binding = {"policyName": FENCE, "validationActions": ["Deny"]}
    return [
        {"apiVersion": _ADMISSION, "kind": f"ValidatingAdmissionPolicy{part}", "metadata": {"name": FENCE}, "spec": it}
        for part, it in (("", policy), ("Binding", binding))
    ]
