"""The gates on the certificate and on the autoscaler, and the preflight's look at a repository."""

import base64
import json
import urllib.error

import pytest

from slipway import ssh
from slipway.errors import SettingError, SlipwayError
from slipway.features.addons import repositories
from slipway.features.addons.probes import AddonRollout, Autoscaling, ServedCertificate
from slipway.features.addons.spec import Wanted
from slipway.gates.wait import Never, NotYet, Ready
from tests.support.addons import ADMIN, certificate

GOOD, OTHER, EXPIRED = (certificate("*.apps.x", *days)[0] for days in ((), (), (-9, -1)))


@pytest.fixture
def answers(monkeypatch):
    """By script, or for kubectl by the kind that it gets."""
    table = {}

    def run(_, script, data="", **__):
        answer = table.get(data.split()[1].partition(".")[0] if script.name == "kubectl" else script.name, [])
        return ssh.Result(0, json.dumps({"items": answer}) if isinstance(answer, list) else answer, "")

    monkeypatch.setattr(ssh, "run", run)
    return table


def made(kind, name, ready):
    conditions = [{"type": "Ready", "status": str(ready), "message": "its own words"}]
    return {"kind": kind, "metadata": {"name": name}, "status": {"conditions": conditions}}


ISSUED = [made("ClusterIssuer", "i", True), made("Certificate", "s", True)]


@pytest.mark.parametrize(
    ("issuing", "stored", "served", "kind", "words"),
    [
        (ISSUED, GOOD, f"CONNECTED\n{GOOD}", Ready, "valid to"),
        (ISSUED, GOOD, OTHER, NotYet, "another certificate"),
        (ISSUED, GOOD, "", NotYet, "TLS handshake"),
        (ISSUED, EXPIRED, EXPIRED, NotYet, "expired on"),
        (ISSUED, "", GOOD, NotYet, "is gone"),
        ([], GOOD, GOOD, NotYet, "no ClusterIssuer i"),
        ([made("ClusterIssuer", "i", False)], GOOD, GOOD, NotYet, "i is not ready: its own words"),
        ([ISSUED[0], made("Certificate", "s", False)], GOOD, GOOD, NotYet, "not issued it: its own words"),
    ],
    ids=range(8),
)
def test_the_tls_gate_names_the_first_broken_link(answers, issuing, stored, served, kind, words):
    answers |= {"clusterissuers": issuing, "secret": base64.b64encode(stored.encode()).decode()}
    answers["served-certificate"] = served
    probe = ServedCertificate(
        admin=ADMIN, apps_domain="apps.x", address="a", namespace="n", secret_name="s", issuer="i"
    )
    assert type(seen := probe.look()) is kind and words in seen.saw


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("autoscalerStatus: Running\nnodeGroups:\n- name: group-1\n", Ready),
        ("autoscalerStatus: Initializing\nnodeGroups:\n- name: group-1\n", NotYet),
        ("autoscalerStatus: Running\nnodeGroups:\n- name: replaced\n", NotYet),
        ("", NotYet),
    ],
)
def test_the_autoscaler_must_report_each_pool(answers, status, kind):
    answers["configmap"] = status
    assert type(Autoscaling(admin=ADMIN, groups={"a": "group-1"}).look()) is kind


@pytest.mark.parametrize(("record", "kind"), [("secret/sh.helm.release.v1.web.v1", Ready), ("", Never)])
def test_an_add_on_that_was_uninstalled_by_hand_has_not_rolled_out(answers, record, kind):
    answers["secrets"] = record
    assert type(AddonRollout(admin=ADMIN, release="web", namespace="web").look()) is kind


INDEX = b"entries: {web: [{version: v1.9.0}, {version: 1.10.0}, {version: 2.0.0-rc.1}]}"
SITE = {
    "https://r.test/index.yaml": INDEX,
    "https://html.test/index.yaml": b"<html>",
    "https://auth.test/token?service=r": b'{"token": "t"}',
    "https://r.test/v2/charts/web/manifests/1.9.0": b"{}",
    "https://r.test/v2/charts/web/tags/list?n=1000": b'{"tags": ["1.9.0", "latest"]}',
}


def get(url, **headers):
    if "down.test" in url:
        raise OSError("timed out")
    if "/v2/" in url and headers.get("Authorization") != "Bearer t":
        challenge = {"WWW-Authenticate": 'Bearer realm="https://auth.test/token",service="r"'}
        raise urllib.error.HTTPError(url, 401, "", challenge, None)
    return SITE.get(url)


@pytest.mark.parametrize(
    ("repository", "chart", "version", "verdict"),
    [
        ("https://r.test", "web", "1.9.0", "passes"),
        ("https://r.test", "web", "3.0.0", "newest is 1.10.0"),
        ("https://r.test", "wbe", "1.9.0", "one of: web"),
        ("https://r.test/x", "web", "1.9.0", "no index.yaml"),
        ("https://html.test", "web", "1.9.0", "lists no charts"),
        ("https://down.test", "web", "1.9.0", "only a warning"),
        ("oci://r.test/charts", "web", "1.9.0", "passes"),
        ("oci://r.test/charts", "web", "3.0.0", "newest is 1.9.0"),
        ("oci://r.test/charts", "wbe", "1.9.0", "has no chart wbe"),
    ],
)
def test_the_preflight_refuses_only_what_a_repository_denies(monkeypatch, repository, chart, version, verdict):
    monkeypatch.setattr(repositories, "_get", get)
    try:
        repositories.require(Wanted(name="a", namespace="a", repository=repository, chart=chart, version=version))
        said = "passes"
    except SlipwayError as failure:
        said = str(failure) if isinstance(failure, SettingError) else "only a warning"
    assert verdict in said
