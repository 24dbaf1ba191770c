"""The safe defaults on real clusters: `me`, Pod Security, kept claims and OKD's own identity."""

import base64
import json

import pytest

from tests.support.addons import CHART
from tests.support.e2e import make_compact_and_private
from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

LEVEL = "pod-security.kubernetes.io/enforce"
AWAY = "192.0.2.77"
DATA = CHART | {"chart": "hello", "namespace": "shop", "values": {"claim": "orders", "ownNamespace": "store"}}


def listed(stage, kind, *arguments):
    return json.loads(stage.kubectl("get", kind, *arguments, "--output=json").stdout)["items"]


def up_with(stage, **settings):
    with stage.editing_config() as config:
        config |= {f"slipway:{key}": value for key, value in settings.items()}
    return stage.up("--skip-preview").stdout


def claims(stage):
    found = [it["metadata"] for it in listed(stage, "pvc", "-A")]
    return {f"{it['namespace']}/{it['name']}": it["uid"] for it in found if "deletionTimestamp" not in it}


def only_slipways_namespaces_get_a_level_and_no_account_lifts_it(stage):
    stage.kubectl("create", "namespace", "theirs")
    accounts = {
        "owner": {"namespace": "team", "role": "cluster-admin"},
        "guest": {"namespace": "theirs", "role": "edit"},
    }
    said = up_with(stage, serviceAccounts=stage.config["slipway:serviceAccounts"] | accounts)
    assert "serviceAccounts.guest: Pod Security lets it start privileged pods in theirs" in said
    levels = {it["metadata"]["name"]: it["metadata"]["labels"].get(LEVEL) for it in listed(stage, "namespaces")}
    assert {name: level for name, level in levels.items() if level} == {"apps": "baseline", "team": "baseline"}
    stage.kubectl("label", "namespace", "team", "colour=red", account="owner")
    for change in (f"{LEVEL}=privileged", f"{LEVEL}-", "slipway-owner-"):
        refused = stage.kubectl("label", "namespace", "team", "--overwrite", change, account="owner", check=False)
        assert "Slipway keeps this namespace's Pod Security level" in refused.stderr
    lift = json.dumps({"metadata": {"labels": {LEVEL: "privileged"}}})
    by_status = ("patch", "namespace", "team", "--subresource=status", "--patch", lift)
    assert "Slipway keeps" in stage.kubectl(*by_status, account="owner", check=False).stderr
    stage.kubectl("label", "namespace", "team", "--overwrite", f"{LEVEL}=restricted")


def claims_outlive_a_rename_an_edit_and_a_removal(stage):
    before = claims(stage)
    assert before.keys() == {"shop/orders", "store/data-old-0"}
    stage.kubectl("exec", "deployment/old", "--namespace=shop", "--", "sh", "-c", "echo 42 > /data/order")

    said = up_with(stage, addons={"new": DATA})
    assert "addons.old: its release will be uninstalled" in said
    assert "the claim store/data-old-0 of old" in said and "shop/orders" not in said
    assert stage.kubectl("exec", "deployment/new", "--namespace=shop", "--", "cat", "/data/order").stdout == "42\n"
    assert [it["metadata"]["name"] for it in listed(stage, "statefulsets", "--namespace=store")] == ["new"]
    before = claims(stage)

    said = up_with(stage, addons={"new": DATA | {"values": {}}})
    assert "the claim shop/orders of new" in said and "the claim store/data-new-0 of new" in said
    up_with(stage, addons={})
    assert "the claim shop/orders of new" in stage.pulumi("preview", "--expect-no-changes").stdout
    assert claims(stage) == before and len(before) == len(stage.inventory("volume")) == 3
    assert not listed(stage, "statefulsets", "--namespace=store") and not listed(
        stage, "deployments", "--namespace=shop"
    )
    stage.kubectl("get", "crd/greetings.hello.test")


def a_new_address_is_named_and_then_admitted(stage):
    def away(*command, **options):
        return stage.localcloud("run", "--from", AWAY, "--", *command, **options)

    for verb, *rest in (["kubectl", "--", "version"], ["ssh", "admin", "--", "true"], ["status"]):
        refused = away(BIN / "slipway", verb, "-s", stage.stack, *rest, check=False)
        assert f"admits SSH from 198.51.100.10/32, and this machine is {AWAY}" in refused.stdout + refused.stderr
    with stage.editing_config() as config:  # So that a step logs in.
        config["slipway:serviceAccounts"]["guest"]["podSecurity"] = "baseline"
    said = away("pulumi", "up", "--yes", "--skip-preview", "--stack", stage.stack, echo=True).stdout
    assert "no longer 198.51.100.10/32" in said and "serviceAccounts.guest" not in said
    shown = away(BIN / "slipway", "kubectl", "-s", stage.stack, "--", "get", "namespaces", "--show-labels").stdout
    assert (shown.count(f"{LEVEL}=baseline"), shown.count(f"{LEVEL}=restricted")) == (2, 1)
    away("pulumi", "destroy", "--yes", "--skip-preview", "--stack", stage.stack, echo=True)
    assert stage.inventory() == []


def test_dev_confines_accounts_keeps_claims_and_follows_its_operator():
    with staged("dev") as stage:
        up_with(stage, addons={"old": DATA})
        only_slipways_namespaces_get_a_level_and_no_account_lifts_it(stage)
        claims_outlive_a_rename_an_edit_and_a_removal(stage)
        a_new_address_is_named_and_then_admitted(stage)


_AS_A_ROLE = """
import boto3, json, pathlib
iam, account = boto3.client("iam"), boto3.client("sts").get_caller_identity()["Account"]
def allow(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})
trust = allow(Action="sts:AssumeRole", Principal={"AWS": f"arn:aws:iam::{account}:root"})
role = iam.create_role(RoleName="sso", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
iam.put_role_policy(RoleName="sso", PolicyName="all", PolicyDocument=allow(Action="*", Resource="*"))
(pathlib.Path.home() / ".aws/config").write_text(f"[profile sso]\\nrole_arn={role}\\nsource_profile=default\\n")
"""
_USERS = """
import boto3, json
iam = boto3.client("iam")
names = [it["UserName"] for it in iam.list_users()["Users"] if "okd-" in it["UserName"]]
keys = {it["AccessKeyId"]: name for name in names for it in iam.list_access_keys(UserName=name)["AccessKeyMetadata"]}
print(json.dumps([keys, ["PermissionsBoundary" in iam.get_user(UserName=name)["User"] for name in names]]))
"""


def the_cluster_has_a_bounded_user_of_its_own(stage, said):
    (secret,) = listed(stage, "secrets", "--namespace=kube-system", "--field-selector=metadata.name=aws-creds")
    key = {name: base64.b64decode(value).decode() for name, value in secret["data"].items()}
    owners, bounded = json.loads(stage.run(BIN / "python", "-c", _USERS).stdout)
    assert owners[key["aws_access_key_id"]].startswith("slipway-okd-") and bounded == [True] * 3
    assert key["aws_secret_access_key"] not in said + stage.export()


def test_okd_is_installed_with_temporary_credentials_and_keeps_none_of_them():
    with staged("okd") as stage:
        make_compact_and_private(stage)
        stage.run(BIN / "python", "-c", _AS_A_ROLE)
        with stage.editing_config() as config:
            config["aws:profile"] = "sso"
        the_cluster_has_a_bounded_user_of_its_own(stage, stage.up("--skip-preview").stdout)
        proofs.deployer_is_confined(stage)
        stage.pulumi("preview", "--refresh", "--expect-no-changes")
        stage.destroy("--skip-preview")
        assert [it["name"] for it in stage.inventory()] == ["sso"]
