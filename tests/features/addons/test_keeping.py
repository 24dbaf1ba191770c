"""What outlives an add-on, and how the user hears of it. tests/e2e/test_defaults.py has the same with real Helm."""

import base64
import gzip
import json

import pytest
import yaml

from slipway.errors import SlipwayError
from slipway.features.addons import preflight
from slipway.features.addons.spec import Kept
from slipway.platforms.parse import parse
from slipway.preflight.checks import Request, run_checks
from slipway.runtime.state import Resource, State
from tests.support import graph
from tests.support.addons import CHART, SCALED
from tests.support.helm import WEB, admin

__all__ = ["admin"]
CRD = "CustomResourceDefinition"
_VERSIONS = {"StatefulSet": "apps/v1", "Cluster": "db.test/v1", CRD: "apiextensions.k8s.io/v1"}


def item(kind, name, **spec):
    return {"apiVersion": _VERSIONS.get(kind, "v1"), "kind": kind, "metadata": {"name": name}, "spec": spec}


def live(made, owner=None, **metadata):
    owners = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **owner["metadata"]}] if owner else []
    return made | {"metadata": made["metadata"] | {"namespace": "web", "ownerReferences": owners, **metadata}}


def claim(name):
    return item("PersistentVolumeClaim", name, volumeName="pv")


SET, DATABASE = item("StatefulSet", "web", volumeClaimTemplates=[item("", "data")]), item("Cluster", "db")
PENDING = item("PersistentVolumeClaim", "pending")
CHART_OBJECTS = [
    *(item("Service", "web"), item("Namespace", "own"), item(CRD, "clusters.db.test"), SET, DATABASE, PENDING),
    {"apiVersion": "v1", "kind": "List", "items": [claim("files"), item("ConfigMap", "listed")]},
]


@pytest.fixture
def installed(admin):
    """A release with every kind of data."""
    manifest = "".join(f"---\n{yaml.dump(it)}" for it in CHART_OBJECTS)
    record = base64.b64encode(base64.b64encode(gzip.compress(json.dumps({"manifest": manifest}).encode()))).decode()
    claims = [claim("files"), claim("data-web-0"), claim("data-web-theirs"), PENDING]
    found = [*map(live, claims), live(claim("db-1"), DATABASE), live(SET)]
    admin.ours("web")
    admin.answers |= {
        "helm get manifest": manifest,
        "kubectl get secret/sh.helm.release.v1.web.v1 ": json.dumps({"data": {"release": record}}),
        "kubectl get persistentvolumeclaims,": json.dumps({"items": found}),
        "kubectl get PersistentVolumeClaim ": "".join(f"web/{it['metadata']['name']}\n" for it in found),
        "kubectl get Namespace ": "/own\n/web\n",
        f"kubectl get {CRD}.": "/clusters.db.test\n",
        "kubectl get Cluster.": "web/db\n",
    }


def marked(admin, until):
    calls = admin.calls[: next(index for index, it in enumerate(admin.calls) if it.startswith(until))]
    words = [word for it in calls if it.endswith("helm.sh/resource-policy=keep") for word in it.split()[2:-3]]
    return {word.partition("/")[2] for word in words}


KEPT = {"files", "data-web-0", "db-1", "db", "own", "clusters.db.test"}


def test_an_uninstall_spares_the_data_and_nothing_else(admin, installed):
    admin.reconcile()
    assert marked(admin, until="kubectl replace") == marked(admin, "helm unin") == KEPT
    (patch,) = [it for it in admin.calls if it.startswith("kubectl replace")]
    stored = json.loads(patch.partition("--filename=-")[2])["data"]["release"]
    manifest = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(stored))))["manifest"]
    doomed = [(it["kind"], it["metadata"]["name"]) for it in yaml.safe_load_all(manifest)]
    assert doomed == [("Service", "web"), ("StatefulSet", "web"), (PENDING["kind"], "pending"), ("ConfigMap", "listed")]


def test_an_upgrade_marks_the_data_before_helm_can_drop_it(admin, installed):
    admin.reconcile(WEB)
    assert marked(admin, until="helm upgrade") == KEPT


def test_a_manifest_that_cannot_be_read_is_not_uninstalled(admin, installed):
    admin.answers["helm get manifest"] = "password: [hunter2"
    with pytest.raises(SlipwayError, match="cannot be read") as failure:
        admin.reconcile()
    assert "hunter2" not in str(failure.value) and not any("uninstall" in it for it in admin.calls)


def test_a_stateful_set_lets_go_of_its_claim_before_it_is_deleted(admin):
    kept = live(claim("data-web-0"), SET, labels={"slipway-kept": "web"})
    admin.answers["kubectl get PersistentVolumeClaim,"] = json.dumps({"items": [kept]})
    admin.answers["kubectl get StatefulSet.apps"] = "web/web\n"
    assert [" ".join(it.split()[1:3]) for it in admin.reconcile()] == [
        "patch StatefulSet.apps/web",
        "patch PersistentVolumeClaim/data-web-0",
        "delete StatefulSet.apps/web",
    ]


def test_the_clouds_cert_manager_does_not_take_the_users_certificates_with_it(admin):
    admin.answers["kubectl get customresourcedefinition.a"] = "certificates.cert-manager.io"
    assert admin.reconcile(cloud_cert_manager=True)[0].startswith("kubectl label customresourcedefinition")
    admin.answers["kubectl get customresourcedefinitions"] = json.dumps({"items": [{}]})
    own = live(item("Certificate", "metrics"), namespace="kube-system")
    admin.answers["kubectl get clusterissuers"] = json.dumps({"items": [own, live(item("Certificate", "shop"))]})
    with pytest.raises(SlipwayError, match=r"addons\.cert-manager: .* Certificate shop\."):
        admin.reconcile(cloud_cert_manager=False)
    admin.answers["kubectl get clusterissuers"] = json.dumps({"items": [own]})
    admin.reconcile(cloud_cert_manager=False)
    assert any(it.endswith("slipway-cloud-addon-") for it in admin.calls)


def test_the_program_lists_what_the_step_kept(caplog):
    class Mocks(graph.CommandMocks):
        def _stdout(self, args):
            kept = Kept(addon="db", kind="claim", name="shop/db-1", owners=["Cluster.db.test db"])
            return kept.model_dump_json() if args.name.endswith("addons-install") else super()._stdout(args)

    graph.build(graph.stack_keys("metal"), Mocks())
    assert "the claim shop/db-1 of db, with its Cluster.db.test db." in caplog.text


@pytest.mark.parametrize(
    ("addons", "words"),
    [
        ({"web": CHART}, []),
        ({}, ["CRDs are kept."]),
        ({"web": CHART | {"namespace": "b"}}, ["not move from web to b."]),
    ],
)
def test_a_preview_says_what_becomes_of_an_add_ons_data(addons, words):
    recorded = preflight.summary([WEB.model_copy(update=CHART)])
    state = State((Resource("command:local:Command", "metal-addons-wanted", {"stdin": recorded}),))
    request = Request(parse(graph.stack_keys("metal", addons=addons)).config, None, state, "preview")
    found = run_checks(request, preflight.checks(request))
    assert [it.message.endswith(ending) for it, ending in zip(found, words, strict=True)] == [True] * len(words)


def test_okes_autoscaler_is_not_given_the_whole_tenancy_by_default():
    def refused(state=(), **changes):
        keys = graph.stack_keys("dev", addons={"cluster-autoscaler": {}}, pools={"default": SCALED}, **changes)
        return [it.path for it in preflight.refusals(parse(keys).config, State(state))]

    assert refused() == ["account.ociCompartmentId"]
    assert refused(account={"ociCompartmentId": "ocid1.tenancy.oc1..aaaa"}) == []
    assert refused((Resource("oci:ContainerEngine/addon:Addon", "a", {"addonName": "ClusterAutoscaler"}),)) == []
