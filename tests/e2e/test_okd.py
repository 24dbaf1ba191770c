"""OKD's infrastructure and gates on localcloud, with stand-ins for the installer and for the nodes' boot."""

import json
import re
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.e2e import make_compact_and_private
from tests.support.e2e_aws import api_targets, aws, terminate
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret, credentials_in
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def machines(stage, role):
    return [item for item in stage.inventory("instance") if item["tags"].get("slipway-role") == role]


def ids(stage, role):
    return {item["id"] for item in machines(stage, role)}


def bucket(stage):
    (found,) = [item for item in stage.inventory("bucket") if item["name"].startswith("slipway-")]
    return found


def set_timeouts(stage, **timeouts):
    with stage.editing_config() as config:
        config["slipway:timeouts"] = timeouts


def failed_up(stage):
    """Its output, and the files of the bundle that it names."""
    result = stage.up("--skip-preview", check=False)
    assert result.returncode
    with tarfile.open(stage.project / re.search(r"Evidence: (\S+)", result.stdout)[1]) as bundle:
        files = {name: bundle.extractfile(name).read().decode() for name in bundle.getnames()}
    assert credentials_in(json.dumps([result.stdout, files])) == set()
    return result.stdout, files


def a_bootstrap_that_never_completes_names_its_unit(stage):
    stage.localcloud("fault", "okd-bootstrap-stalls")
    set_timeouts(stage, bootstrap="20s")
    said, files = failed_up(stage)
    assert "gave up after 20s" in said and "bootkube.service on the bootstrap machine" in said
    assert "timed out waiting for the condition" in files["hosts/bootstrap/bootkube.log"]
    assert len(ids(stage, "bootstrap")) == 1 and not ids(stage, "worker")
    assert stage.slipway("ssh", "bootstrap", "--", "whoami").stdout.strip() == "core"


def old_files_are_made_again(stage):
    planes, old, name = ids(stage, "control-plane"), ids(stage, "bootstrap"), bucket(stage)["name"]
    stage.localcloud("fault", "--clear", "okd-clock")
    set_timeouts(stage)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(stage.up, "--skip-preview")
        # Any sooner, and the old bootstrap would finish.
        proofs.eventually(lambda: running.done() or not ids(stage, "bootstrap") & old, True, seconds=600)
        stage.localcloud("fault", "--clear")
        assert "the Ignition files will be made again" in running.result().stdout
    assert len(ids(stage, "control-plane") - planes) == 3 and bucket(stage)["name"] == name


def a_cluster_that_formed_meanwhile_is_kept_and_a_degraded_operator_is_named(stage):
    planes = ids(stage, "control-plane")
    first = machines(stage, "control-plane")[0]["privateAddress"]
    stage.localcloud("fault", "--clear")
    proofs.eventually(lambda: api_targets(stage)[first], "healthy", seconds=300)
    stage.localcloud("fault", "okd-stranger-csr")
    stage.localcloud("fault", "okd-operator-degraded", "name=dns")
    set_timeouts(stage, operators="20s")
    said, files = failed_up(stage)
    assert "the operator dns is degraded" in said
    assert "Degraded=True" in files["cluster/operators.txt"]
    assert ids(stage, "control-plane") == planes
    stage.localcloud("fault", "--clear")
    set_timeouts(stage)


def the_bootstrap_is_gone(stage):
    assert not ids(stage, "bootstrap")
    assert "bootstrap.ign" not in bucket(stage)["objects"] and "auth/kubeconfig" in bucket(stage)["objects"]
    planes = {item["privateAddress"] for item in machines(stage, "control-plane")}
    for group in stage.inventory("target-group"):
        if not group["name"].startswith("http"):
            found = aws(stage, "elbv2", "describe_target_health", TargetGroupArn=group["id"])
            assert {target["Target"]["Id"] for target in found["TargetHealthDescriptions"]} == planes


def only_the_stranger_is_left_unapproved(stage):
    """Asked with the real oc, through the public API."""
    stage.slipway("kubeconfig", "--output", "kubeconfig")
    server = f"--server={stage.outputs()['apiEndpoint']}"
    listed = stage.run("oc", "--kubeconfig=kubeconfig", server, "get", "csr", "--output=json").stdout
    pending = [it["metadata"]["name"] for it in json.loads(listed)["items"] if not it["status"].get("conditions")]
    assert pending == ["csr-stranger"]


def lost_hosts_come_back_and_the_bootstrap_does_not(stage):
    planes = ids(stage, "control-plane")
    terminate(stage, *machines(stage, "admin"), machines(stage, "worker")[0])
    with stage.editing_config() as config:
        config["slipway:okd"] = {"path": "./no-installer-here"}
        config["slipway:pools"]["worker"]["labels"] = {"example.com/new": "1"}
    stage.up("--refresh", "--skip-preview")
    assert ids(stage, "control-plane") == planes
    assert len(stage.kubectl("get", "nodes", "--output=name").stdout.split()) == 5
    assert len(stage.kubectl("get", "nodes", "--selector=example.com/new", "--output=name").stdout.split()) == 2
    the_bootstrap_is_gone(stage)


def test_an_install_that_stalls_is_finished_by_later_runs():
    with staged("okd") as stage:
        stage.localcloud("fault", "okd-clock", "hours=13")
        a_bootstrap_that_never_completes_names_its_unit(stage)
        a_cluster_that_formed_meanwhile_is_kept_and_a_degraded_operator_is_named(stage)
        stage.up("--skip-preview")
        the_bootstrap_is_gone(stage)
        only_the_stranger_is_left_unapproved(stage)
        assert_no_cluster_secret(stage)
        assert json.loads(stage.slipway("status", "--json").stdout)["ok"]
        lost_hosts_come_back_and_the_bootstrap_does_not(stage)
        stage.pulumi("preview", "--refresh", "--expect-no-changes")
        assert stage.inventory("user") and len(stage.inventory("bucket")) == 2, "the cluster made nothing to sweep"
        stage.destroy("--skip-preview")
        assert stage.inventory() == []


def test_expired_files_are_made_again_and_a_compact_cluster_has_ingress():
    with staged("okd") as stage:
        make_compact_and_private(stage)
        stage.localcloud("fault", "okd-clock", "hours=13")
        a_bootstrap_that_never_completes_names_its_unit(stage)
        old_files_are_made_again(stage)
        the_bootstrap_is_gone(stage)
        proofs.deployer_is_confined(stage)
        proofs.ingress_reaches_the_pod(stage)
        stage.destroy("--skip-preview")
        assert stage.inventory() == []


def test_a_failed_install_leaves_nothing_once_it_is_destroyed():
    with staged("okd") as stage:
        make_compact_and_private(stage)
        a_bootstrap_that_never_completes_names_its_unit(stage)
        stage.destroy("--skip-preview")
        assert stage.inventory() == []
