"""The Pod Security level of the accounts' namespaces."""

import json

import pytest

from slipway.config.access import ServiceAccount
from slipway.features.access import preflight
from slipway.kubernetes import accounts, pod_security
from slipway.platforms.parse import parse
from slipway.runtime.state import Resource, State
from tests.support.admin_host import admin, needs_host_tools
from tests.support.config import errors
from tests.support.graph import stack_keys
from tools.bench.programs import graph_of

__all__ = ["admin"]
pytestmark = needs_host_tools
LEVEL, OURS = "pod-security.kubernetes.io/enforce", {"slipway-owner": "service-accounts"}
SYNCER = "pod-security-admission-label-synchronization-controller"
EDIT = {"namespace": "apps", "role": "edit"}


def namespace(labels=(), level=None, by="slipway", made_by="kubectl-create"):
    managers = [{"manager": made_by, "fieldsV1": {}}]
    managers += [{"manager": by, "fieldsV1": {"f:metadata": {"f:labels": {f"f:{LEVEL}": {}}}}}] if level else []
    labels = dict(labels) | ({LEVEL: level} if level else {})
    return {"name": "apps", "creationTimestamp": "2026-01-01T10:00:00Z", "labels": labels, "managedFields": managers}


def run(admin, live, chosen=None, own=(), dry_run=""):
    """What it said, and the labels that it applied to the namespace each time."""
    roles = "".join(f"clusterrole.rbac.authorization.k8s.io/{it}\n" for it in ("cluster-admin", "edit"))
    answers = {
        "get clusterroles*": f"{roles}namespace/kube-system\n{'namespace/apps' if live else ''}\n",
        "get namespaces*": {"items": [{"metadata": live}] if live else []},
        "get serviceaccounts,secrets*": {"items": [{"metadata": it} for it in own]},
        "get serviceaccounts*": {"items": []},
        "get --raw*": "validatingadmissionpolicies",
        "*--dry-run*": dry_run,
        "apply*)\tcat\t>>applied;;\tunused": "",  # A case of its own, which keeps every input.
        "config view*": {"users": [{}]},
    }
    account = ServiceAccount.model_validate(EDIT | {"podSecurity": chosen})
    said, _ = admin.run("service-accounts", accounts.script_input({"deployer": account}), answers)
    applied = json.loads("[" + (admin.folder / "applied").read_text().replace("}\n{", "},{") + "]")
    return said, [it["metadata"]["labels"] for it in applied if it["kind"] == "Namespace"]


def test_a_new_namespace_has_its_level_from_the_start(admin):
    assert run(admin, None)[1] == [OURS | {LEVEL: "baseline"}]
    assert "ValidatingAdmissionPolicyBinding" in (admin.folder / "applied").read_text()


@pytest.mark.parametrize(
    ("live", "chosen", "ends_as", "is_applied"),
    [
        (namespace(OURS), None, "baseline", True),
        (namespace(OURS, "privileged"), None, "baseline", True),
        (namespace(OURS, "privileged", by=SYNCER), None, "baseline", True),
        (namespace(OURS, "restricted", by="kubectl-label"), None, "restricted", False),
        (namespace(OURS, "restricted", by="kubectl-label"), "privileged", "privileged", True),
        (namespace(), None, "nothing", False),
        (namespace(), "restricted", "restricted", True),
    ],
)
def test_the_default_holds_only_where_nobody_else_decided(admin, live, chosen, ends_as, is_applied):
    said, applied = run(admin, live, chosen)
    assert pod_security.enforced(said) == {"apps": ends_as}
    assert applied == [OURS | {LEVEL: ends_as}] * is_applied


@pytest.mark.parametrize(
    ("made_by", "accounts_made", "annotations", "is_marked"),
    [
        ("kubectl-create", "10:00:01", {}, True),
        ("kubectl-create", "11:00:00", {}, False),
        ("helm", "10:00:01", {}, False),
        ("kubectl-create", "10:00:01", {"slipway-marks-namespaces": "true"}, False),
    ],
)
def test_a_namespace_of_the_first_release_is_recognised(admin, made_by, accounts_made, annotations, is_marked):
    common = {"creationTimestamp": f"2026-01-01T{accounts_made}Z", "annotations": annotations}
    own = [common | {"name": "slipway-admin", "namespace": "kube-system"}, common | {"name": "a", "namespace": "apps"}]
    assert run(admin, namespace(made_by=made_by), own=own)[1] == [OURS] * is_marked


@pytest.mark.parametrize("chosen", [None, "baseline"])
def test_the_default_alone_does_not_strand_running_pods(admin, chosen):
    warning = 'Warning: existing pods in namespace "apps" violate the new PodSecurity enforce level\nWarning: agent'
    said, applied = run(admin, namespace(OURS), chosen, dry_run=warning)
    assert ("serviceAccounts.deployer.podSecurity: the default" in said, bool(applied)) == (not chosen, bool(chosen))


@pytest.mark.parametrize("stack", ["dev", "eks", "aws-dev", "okd", "metal"])
def test_every_platform_asks_for_baseline(stack):
    built = graph_of(stack, serviceAccounts={"deployer": EDIT})
    (step,) = [it for it in built.of_type("remote:Command") if it.script == "service-accounts"]
    assert json.loads(step.inputs["stdin"].splitlines()[-1])["namespaces"]["apps"]["level"] == "baseline"


@pytest.mark.parametrize(
    ("first", "second", "level"),
    [(None, "restricted", "restricted"), ("privileged", None, None), ("baseline", "restricted", None)],
)
def test_accounts_that_share_a_namespace_share_its_level(first, second, level):
    given = {"a": EDIT | {"podSecurity": first}, "b": EDIT | {"podSecurity": second}}
    assert list(errors("metal", serviceAccounts=given)) == ([] if level else ["serviceAccounts.b.podSecurity"])
    if level:
        config = parse(stack_keys("metal", serviceAccounts=given)).config
        assert pod_security.levels(config.service_accounts)["apps"]["level"] == level


def test_the_clusters_own_namespaces_take_no_level():
    given = {"a": {"namespace": "kube-system", "role": "view", "podSecurity": "baseline"}}
    assert "cluster's own pods" in errors("metal", serviceAccounts=given)["serviceAccounts.a.podSecurity"]


def test_an_account_that_nothing_confines_is_named():
    given = {"a": EDIT, "b": EDIT | {"role": "view"}, "c": EDIT | {"namespace": "safe"}}
    config = parse(stack_keys("metal", serviceAccounts=given)).config
    output = "Pod Security: apps enforces nothing\nPod Security: safe enforces baseline"
    assert pod_security.unconfined(config.service_accounts, output) == ["a"]


@pytest.mark.parametrize(("earlier", "count"), [("", 1), ("Pod Security: apps enforces baseline\n", 0)])
def test_the_preview_of_a_live_stack_says_so_once(earlier, count):
    output = {"stdout": f"{earlier}apps/deployer: token accepted\nkube-system/slipway-admin: token accepted"}
    state = State((Resource("command:remote:Command", "metal-service-accounts", {}, outputs=output),))
    found = preflight.notices(parse(stack_keys("metal")).config, state)
    assert [it.path for it in found] == ["serviceAccounts.deployer.podSecurity"] * count
