"""A pipeline's way in, a private registry and a workload's policy, through one life of `dev`; the first on `metal`."""

import json

import pytest

from localcloud.mirror import private_registry as ocir
from localcloud.oci.policy import Access, parse_statement
from slipway.keys import generate
from tools.rehearsal import proofs
from tools.rehearsal.pipeline import Pipeline
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e

IMAGE = f"us-ashburn-1.ocir.io/{ocir.NAMESPACE}/busybox:1.37"
STALE = "a-token-that-expired"


def set_password(stage, password):
    stage.pulumi("config", "set", "--secret", "--path", "slipway:registries.oracle.password", stdin=password)


def set_tunnel_users(stage, **users):
    with stage.editing_config() as config:
        config["slipway:access"]["tunnelUsers"] = {name: [it.public for it in keys] for name, keys in users.items()}


def pull(pipeline, name, account):
    """What becomes of a pod with the private image."""
    spec = json.dumps({"spec": {"serviceAccountName": account}})
    pipeline.kubectl(
        "run", name, f"--image={IMAGE}", "--image-pull-policy=Always", "--restart=Never", f"--overrides={spec}"
    )
    seen = []

    def settled():
        seen.append(pipeline.kubectl("get", "pod", name, "-o=jsonpath={.status.containerStatuses[0].state}").stdout)
        return any(word in seen[-1] for word in ("Completed", "ErrImagePull", "ImagePullBackOff"))

    proofs.eventually(settled, True, seconds=300)
    return seen[-1]


def pull_secrets(stage):
    return stage.on_admin(
        "kubectl", "-n", "apps", "get", "sa/default", "-o=jsonpath={.imagePullSecrets[*].name}"
    ).stdout


def workload_may(stage, verb, **changes):
    """What the emulator's IAM makes of the policy. No pod asks, since localcloud has no token exchange for pods."""
    resources = json.loads(stage.export())["deployment"]["resources"]
    (policy,) = [it["outputs"] for it in resources if it["type"].endswith(":Policy") and "-workload-" in it["urn"]]
    (cluster,) = [it["id"] for it in resources if it["type"].startswith("oci:") and it["type"].endswith(":Cluster")]
    pod = {"type": "workload", "cluster_id": cluster, "namespace": "apps", "service_account": "reports"} | changes
    variables = {f"request.principal.{key}": value for key, value in pod.items()} | {"target.bucket.name": "reports"}
    asked = Access(verb, "objects", policy["compartmentId"], variables)
    return any(parse_statement(it, policy["compartmentId"]).allows(set(), asked) for it in policy["statements"])


def comes_up(stage, key, other):
    set_tunnel_users(stage, ci=[key], other=[other])
    with stage.editing_config() as config:
        config["slipway:pools"]["default"]["count"] = 1
        read = {"verb": "read", "resourceType": "objects", "where": {"target.bucket.name": "reports"}}
        config["slipway:serviceAccounts"]["reports"] = {"namespace": "apps", "ociPermissions": [read]}
        login = {"ocir": {"region": "us-ashburn-1", "namespace": ocir.NAMESPACE}, "username": ocir.USER}
        config["slipway:registries"] = {"oracle": login | {"serviceAccounts": ["apps/default"]}}
    set_password(stage, STALE)
    assert STALE not in stage.up("--skip-preview").stdout
    assert len(stage.inventory("policy")) == 2
    assert workload_may(stage, "read")
    assert not workload_may(stage, "manage")
    assert not workload_may(stage, "read", service_account="deployer")


def deploys_and_nothing_else(stage, pipeline):
    with pipeline.tunnel():
        pipeline.kubectl("apply", "-f", "-", stdin=proofs.APP.read_text().replace("@HOST@", "hello.test"))
        pipeline.kubectl("wait", "pod/hello", "--for=condition=Ready", "--timeout=300s")
        assert "forbidden" in pipeline.kubectl("get", "secrets", "--namespace=kube-system", check=False).stderr
        assert "401 Unauthorized" in pull(pipeline, "stale", "default")
    pipeline.assert_confined(stage.outputs()["adminAddress"])


def rotates(stage, pipeline, other):
    """One run adds a key to one user, replaces another's, and changes the registry's password."""
    theirs = '[{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "theirs"}}]'
    with pipeline.tunnel() as kept, other.tunnel() as cut:
        pipeline.kubectl("patch", "sa/default", "--type=json", f"--patch={theirs}")
        set_tunnel_users(stage, ci=[pipeline.key, generate()], other=[generate()])
        set_password(stage, ocir.AUTH_TOKEN)
        said = stage.up("--skip-preview", "--diff").stdout
        assert cut.wait(30) == 255
        assert "Permission denied" in other.ssh("-N").stderr
        assert "Completed" in pull(pipeline, "with", "default")
        assert "no basic auth credentials" in pull(pipeline, "without", "deployer")
        assert kept.poll() is None
    hidden = said + stage.pulumi("stack", "export").stdout
    assert ocir.AUTH_TOKEN not in hidden and ".dockerconfigjson" not in hidden
    assert_no_cluster_secret(stage)
    proofs.nothing_changes(stage)


def outlives_the_bastion(stage, pipeline):
    with stage.editing_config() as config:
        config["slipway:bastion"] = {"machine": "VM.Standard.E4.Flex"}
    before = stage.outputs()["bastionAddress"]
    stage.up("--skip-preview")
    assert stage.outputs()["bastionAddress"] != before
    pipeline.export()
    with pipeline.tunnel():
        pipeline.kubectl("get", "pod/hello")


def is_taken_back(stage, pipeline):
    with stage.editing_config() as config:
        del config["slipway:access"]["tunnelUsers"], config["slipway:registries"]
        del config["slipway:serviceAccounts"]["reports"]
    assert pull_secrets(stage) == "oracle theirs"
    with pipeline.tunnel() as cut:
        stage.up("--skip-preview")
        assert cut.wait(30) == 255
    assert "Permission denied" in pipeline.ssh("-N").stderr
    assert pull_secrets(stage) == "theirs"
    assert stage.on_admin("kubectl", "-n", "apps", "get", "secrets", "-o=name").stdout == ""
    assert len(stage.inventory("policy")) == 1


def test_a_pipeline_deploys_with_the_exported_files_alone():
    key, other = generate(), generate()
    with staged("dev") as stage:
        comes_up(stage, key, other)
        pipeline = Pipeline(stage, "ci", key, 16443)
        deploys_and_nothing_else(stage, pipeline)
        rotates(stage, pipeline, Pipeline(stage, "other", other, 16444))
        outlives_the_bastion(stage, pipeline)
        is_taken_back(stage, pipeline)
        stage.destroy("--skip-preview")
        assert stage.inventory() == []


def test_an_existing_bastion_confines_a_tunnel_user_and_is_reset_without_it():
    key, address = generate(), "192.0.2.11"
    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:kubernetes"]["cni"] = "none"
            config["slipway:loadBalancer"] = {"address": address}
            config["slipway:hosts"] = {"cp1": {"address": address, "roles": ["bastion", "control-plane"]}}
            config["slipway:access"] = {"tunnelUsers": {"ci": key.public}}
        stage.add_machines()
        stage.before = {"cp1": proofs.machine_contents(stage, "cp1")}
        stage.up("--skip-preview")
        pipeline = Pipeline(stage, "ci", key, 16443)
        pipeline.assert_confined(address)
        with pipeline.tunnel() as cut:
            pipeline.kubectl("create", "configmap", "hello")
            stage.destroy("--skip-preview")
            assert cut.wait(30) == 255
        assert stage.localcloud("exec", "cp1", "--", "id", "ci", check=False).returncode == 1
        proofs.nothing_is_left(stage)
