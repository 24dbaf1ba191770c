"""Ordinary accidents on each engine: a destroy of a protected stack, --replace, a wrong refresh and rotated keys."""

import json

import pytest

from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

OPERATOR = ["198.51.100.0/24"]
EVERYTHING = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@pytest.fixture(params=["oldest", "current"], autouse=True)
def engine(request, monkeypatch):
    monkeypatch.setenv("LOCALCLOUD_PULUMI", request.param)
    return request.param


def edit(stage, **settings):
    with stage.editing_config() as config:
        config.update({f"slipway:{key}": value for key, value in settings.items()})


def resources(stage):
    deployment = json.loads(stage.pulumi("stack", "export").stdout)["deployment"]  # On 3.125, null in a new stack.
    return (deployment or {}).get("resources") or []


def holdings(stage):
    in_state = sorted((it["urn"], it.get("id", "")) for it in resources(stage))
    return in_state, sorted(it["id"] for it in stage.inventory())


def refused(stage, words, *command, environment=()):
    """It changes nothing in state or in the cloud."""
    before = holdings(stage)
    result = stage.run("env", *environment, "pulumi", *command, "-s", stage.stack, "--non-interactive", check=False)
    assert result.returncode != 0
    assert words in " ".join((result.stdout + result.stderr).split())
    assert holdings(stage) == before


def survives_a_destroy(stage):
    refused(stage, "is protected, so it was not destroyed", "destroy", "--yes", "--skip-preview")


def fails_and_survives_a_destroy(stage, *fault):
    stage.localcloud("fault", *fault)
    assert stage.up("--skip-preview", check=False).returncode != 0
    stage.localcloud("fault", "--clear")
    survives_a_destroy(stage)


def node_uids(stage):
    items = json.loads(stage.kubectl("get", "nodes", "-o", "json").stdout)["items"]
    assert all({it["type"]: it["status"] for it in node["status"]["conditions"]}["Ready"] == "True" for node in items)
    return {node["metadata"]["name"]: node["metadata"]["uid"] for node in items}


def test_existing_machines():
    with staged("metal") as stage:
        with stage.editing_config() as config:
            del config["slipway:hosts"]["node2"]
        stage.add_machines()
        stage.before = {name: proofs.machine_contents(stage, name) for name in ("cp1", "node1")}
        refused(stage, "unset SSH_AUTH_SOCK", "preview", environment=["SSH_AUTH_SOCK=/nowhere"])
        edit(stage, protect=True, backup={"to": "/srv/backups"}, timeouts={"boot": "60s"})
        key = stage.run(BIN / "slipway", "backup", "new-key").stdout
        stage.pulumi("config", "set", "--secret", "--path", "slipway:backup.key", stdin=key)

        stage.localcloud("exec", "node1", "--", "sh", "-c", "echo 'DPkg::Pre-Invoke {false;};' >/etc/apt/apt.conf.d/0x")
        assert stage.up("--skip-preview", check=False).returncode != 0
        survives_a_destroy(stage)
        stage.localcloud("exec", "node1", "--", "rm", "/etc/apt/apt.conf.d/0x")
        edit(stage, timeouts={})
        stage.up("--skip-preview")
        survives_a_destroy(stage)

        edit(stage, protect=False)
        stage.up("--skip-preview")
        nodes = node_uids(stage)
        stage.up("--skip-preview", "--replace", "**node1**", "--replace", "**cp1**")
        assert node_uids(stage) == nodes
        stage.localcloud("exec", "cp1", "--", "test", "-d", "/var/lib/etcd/member")
        for flags in ((), ("--skip-preview",)):
            refused(stage, "metal-client-key cannot be replaced", "up", "--yes", *flags, "--replace", "**client-key")
        proofs.nothing_changes(stage)

        hosts = stage.machines
        renamed = {name: it for name, it in hosts.items() if name != "node1"}
        edit(stage, hosts=renamed | {"web1": hosts["node1"] | {"address": "node1.lab.test"}})
        refused(stage, "this machine is in the stack as node1", "up", "--yes", "--skip-preview")
        edit(stage, hosts=hosts)

        assert "destroy-resets-every-machine" in stage.pulumi("destroy", "--preview-only").stdout
        stage.destroy("--skip-preview")
        proofs.nothing_is_left(stage)


def is_recovered_after_a_refresh_from_another_tenancy(stage):
    before, edges = holdings(stage), {it["urn"]: set(it.get("dependencies", ())) for it in resources(stage)}
    other = "OCI_CONFIG_FILE_PROFILE=other-account"
    stage.run("env", other, "pulumi", "refresh", "--yes", "--skip-preview", "-s", stage.stack, "--non-interactive")
    assert not [it for it in resources(stage) if it["type"].startswith("oci:")]
    refused(stage, "slipway recover -s dev", "up", "--yes", "--skip-preview")
    refused(stage, "the stack lives in", "up", "--yes", "--skip-preview", environment=[other])
    assert "slipway recover -s dev" in stage.slipway("status", check=False).stdout
    stage.slipway("recover")
    assert holdings(stage) == before
    assert not [it["urn"] for it in resources(stage) if edges[it["urn"]] - set(it.get("dependencies", ()))]


def test_oke():
    with staged("dev") as stage:
        stage.before = {}
        pool = stage.config["slipway:pools"]["default"] | {"count": 1}
        edit(stage, protect=True, access={"allowedCidrs": OPERATOR}, pools={"default": pool})
        with stage.editing_config() as config:
            config["pulumi:disable-default-providers"] = ["*"]
        fails_and_survives_a_destroy(stage, "boot-script-fails", "host=*admin")
        is_recovered_after_a_refresh_from_another_tenancy(stage)
        stage.up("--skip-preview", "--replace", "**Instance::dev-admin")
        survives_a_destroy(stage)
        is_recovered_after_a_refresh_from_another_tenancy(stage)
        proofs.nothing_changes(stage)

        edit(stage, pools={"default": pool | {"cpus": 4}}, timeouts={"nodes": "45s"})
        fails_and_survives_a_destroy(stage, "node-not-ready")
        assert len(stage.inventory("node-pool")) == 2

        stage.pulumi("state", "unprotect", "--all", "--yes")
        assert "destroy-deletes-every-volume" in stage.pulumi("destroy", "--preview-only").stdout
        stage.destroy("--skip-preview")
        proofs.nothing_is_left(stage)


def iam(stage, call, **arguments):
    code = f"import boto3, json; print(json.dumps(boto3.client('iam').{call}(**{arguments!r}), default=str))"
    return json.loads(stage.run(BIN / "python", "-c", code).stdout)


def use_new_key(stage):
    key = iam(stage, "create_access_key", UserName="deployer")["AccessKey"]
    for name, field in (("aws:accessKey", "AccessKeyId"), ("aws:secretKey", "SecretAccessKey")):
        stage.pulumi("config", "set", "--secret", name, stdin=key[field])
    return key["AccessKeyId"]


def rotate(stage, old):
    new = use_new_key(stage)
    iam(stage, "delete_access_key", UserName="deployer", AccessKeyId=old)
    return new


def test_kubeadm_on_aws(engine):
    with staged("aws-dev") as stage:
        pool = {"count": 1, "machine": "m6i.large"}
        edit(stage, protect=True, access={"allowedCidrs": OPERATOR}, backup={"to": "s3"}, pools={"work": pool})
        edit(stage, controlPlane=pool, network={"cidr": "10.20.0.0/16", "zones": 2})
        iam(stage, "create_user", UserName="deployer")
        iam(stage, "put_user_policy", UserName="deployer", PolicyName="all", PolicyDocument=json.dumps(EVERYTHING))
        key = use_new_key(stage)
        fails_and_survives_a_destroy(stage, "boot-script-fails", "host=*work-0")
        stage.up("--skip-preview", "--replace", "**Instance::aws-dev-work-0")
        survives_a_destroy(stage)

        key = rotate(stage, key)
        steps = json.loads(stage.pulumi("preview", "--json").stdout)["steps"]
        assert [it["urn"].rpartition("::")[2] for it in steps if it["op"] != "same"] == ["aws-dev-aws"]
        stage.slipway("status")

        edit(stage, pools={"work": pool | {"diskGb": 80}})
        fails_and_survives_a_destroy(stage, "boot-script-fails", "host=*work-0")
        assert any(it.get("delete") and it["type"].endswith(":Instance") for it in resources(stage))

        edit(stage, protect=False)
        stage.up("--skip-preview", "--replace", "**Instance::aws-dev-work-0")
        key = rotate(stage, key)
        refused(stage, "InvalidClientTokenId", "destroy", "--yes", "--skip-preview")
        if engine == "oldest":
            stage.up("--skip-preview")
        stage.destroy("--skip-preview", *["--run-program"] * (engine == "current"))
        assert {it["type"] for it in stage.inventory()} <= {"bucket", "parameter", "user"}
