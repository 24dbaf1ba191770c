"""Backups, restores and certificates through a cluster's life: in S3 on aws-dev, and in a directory on plain hosts."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.e2e import identity, nodes, on, slipway
from tests.support.e2e_aws import assert_etcd_is_on, hosts, terminate
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

WORKLOADS = Path(__file__).with_name("backup_workloads.yaml")
DIRECTORY = "/srv/my backups"
_SHORTEN = """
printf 'apiVersion: kubeadm.k8s.io/v1beta4\\nkind: ClusterConfiguration\\nkubernetesVersion: %s\\n%s\\n' \\
  "$(kubeadm version -o short)" 'certificateValidityPeriod: {period}' >/run/short.yaml
for name in {names}; do kubeadm certs renew "$name" --config /run/short.yaml; done
"""
_SPENT_KUBELET_KEYS = """
kubeadm kubeconfig user --client-name system:node:node1 --org system:nodes --config /run/short.yaml \\
  --validity-period 1s | sed -n 's/^ *client-.*-data: //p' | base64 --decode
"""


def backups(stage):
    return [it["name"] for it in json.loads(slipway(stage, "backup list", "--json").stdout)]


def status(stage):
    report = json.loads(slipway(stage, "status", "--json", check=False).stdout)
    (gate,) = [it for it in report["gates"] if it["name"] == f"{stage.stack}-backups"]
    return report["ok"], gate["saw"], [it["message"] for it in report["problems"] if it["check"] == "certificates"]


def container(stage):
    return stage.kubectl("get", "pods", "-l", "app=keeper", "-o", "jsonpath={..containerID}").stdout


def backs_a_secret_and_a_deployment_up(stage):
    stage.kubectl("apply", "-f", "-", stdin=WORKLOADS.read_text())
    stage.kubectl("rollout", "status", "deployment/keeper", "--timeout=180s")
    stage.cluster, stage.container = identity(stage), container(stage)
    stage.backup = json.loads(slipway(stage, "backup now", "--json").stdout)["name"]
    assert stage.backup in backups(stage)
    stage.kubectl("delete", "secret/treasure")
    stage.kubectl("create", "configmap", "too-late")


def is_as_it_was_backed_up(stage):
    assert identity(stage) == stage.cluster
    assert "too-late" not in stage.kubectl("get", "configmaps").stdout
    word = stage.kubectl("get", "secret/treasure", "-o", "go-template={{.data.word | base64decode}}").stdout
    assert word == "from-before-the-backup"
    proofs.eventually(lambda: stage.kubectl("exec", "deployment/keeper", "--", "true", check=False).returncode, 0, 300)
    proofs.nothing_changes(stage)


def loses_every_control_plane(stage):
    terminate(stage, *hosts(stage, "control-plane"))
    slipway(stage, "restore", "--yes", echo=True)
    assert_etcd_is_on(stage, "control-plane")
    assert len(nodes(stage)) == 3


def renews_a_certificate_with_20_days_left(stage):
    host = hosts(stage, "control-plane")[1]["name"]
    on(stage, host, _SHORTEN.format(period="492h", names="apiserver"))
    ok, saw, (warning,) = status(stage)
    assert ok and "the newest backup" in saw and "apiserver.crt of control-plane-1 expires in 20 days" in warning
    slipway(stage, "certificates renew", echo=True)
    listed = json.loads(slipway(stage, "certificates list", "--json").stdout)
    assert not listed["problems"] and min(it["days"] for it in listed["certificates"]) > 360
    assert "admin" in {it["host"] for it in listed["certificates"]}


def backups_outlive_the_stack(stage):
    proofs.goes_down(stage)
    proofs.nothing_is_left(stage)
    declined = slipway(stage, "restore", stage.backup, stdin="no\n", check=False)
    assert f"{stage.backup} is whole" in declined.stdout and "nothing was changed" in declined.stderr


def aws_dev_is_backed_up(stage):
    with stage.editing_config() as config:
        config["slipway:backup"] = {"to": "s3"}
    proofs.comes_up(stage)


ON_AWS = (
    aws_dev_is_backed_up,
    backs_a_secret_and_a_deployment_up,
    loses_every_control_plane,
    is_as_it_was_backed_up,
    assert_no_cluster_secret,
    renews_a_certificate_with_20_days_left,
    backups_outlive_the_stack,
)


def back_up_to_a_directory(stage):
    with stage.editing_config() as config:
        config["slipway:backup"] = {"to": DIRECTORY, "keep": 2}
    key = stage.run(BIN / "slipway", "backup", "new-key").stdout
    stage.pulumi("config", "set", "--secret", "--path", "slipway:backup.key", stdin=key)


def metal_has_separate_etcd(stage):
    with stage.editing_config() as config:
        config["slipway:hosts"]["etcd1"] = config["slipway:hosts"].pop("node2") | {"roles": ["etcd"]}
    back_up_to_a_directory(stage)
    stage.add_machines()
    on(stage, "edge", f"mkdir -p '{DIRECTORY}/metal' && echo mine >'{DIRECTORY}/metal/notes.txt'")
    stage.before = {name: proofs.machine_contents(stage, name) for name in stage.machines}
    stage.up("--skip-preview")


def keeps_two_and_says_when_one_fails(stage):
    (first,) = backups(stage)
    on(stage, "edge", "mv /var/lib/slipway/backup-keeper /var/lib/slipway/away")
    assert "No control plane completed a backup" in slipway(stage, "backup now", check=False).stderr
    on(stage, "edge", "mv /var/lib/slipway/away /var/lib/slipway/backup-keeper")
    ok, saw, _ = status(stage)
    assert not ok and "the last backup failed on cp1" in saw
    # Once it is old enough, the timer's service takes the next without anybody's help.
    old = first.replace(first.split("-")[1], "20200101T000000Z")
    on(stage, "edge", f"cd '{DIRECTORY}/metal' && mv {first} {old}")
    on(stage, "cp1", "systemctl is-active slipway-backup.timer && systemctl start slipway-backup.service")
    assert len(backups(stage)) == 2
    backs_a_secret_and_a_deployment_up(stage)
    assert old not in backups(stage) and len(backups(stage)) == 2


def is_interrupted_with_the_hosts_cleared(stage):
    command = stage.command("run", "--", BIN / "slipway", "restore", "-s", stage.stack, stage.backup, "--yes")
    with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0) as job:
        assert any("starting the API server" in line for line in job.stdout)
        os.killpg(job.pid, signal.SIGINT)
        assert f"run `slipway restore -s {stage.stack} {stage.backup}`" in job.stdout.read()


def restores_the_living_cluster_while_the_worker_carries_on(stage):
    slipway(stage, "restore", "--yes", echo=True)
    is_as_it_was_backed_up(stage)
    assert container(stage) == stage.container
    assert on(stage, "etcd1", "ls /var/lib/slipway/before-restore-*/member/snap/db").returncode == 0


def restores_after_the_control_plane_and_etcd_are_reinstalled(stage):
    for name in ("cp1", "etcd1"):
        stage.localcloud("machine", "remove", name)
        stage.localcloud("machine", "add", name, stage.machines[name]["address"])
        stage.before[name] = proofs.machine_contents(stage, name)
    assert "Run `slipway restore -s metal`" in stage.up("--skip-preview", check=False).stdout
    slipway(stage, "restore", stage.backup, "--yes", echo=True)
    is_as_it_was_backed_up(stage)
    assert container(stage) == stage.container


def renews_certificates_that_have_expired(stage):
    on(stage, "etcd1", _SHORTEN.format(period="1s", names="etcd-server etcd-healthcheck-client apiserver-etcd-client"))
    on(stage, "cp1", _SHORTEN.format(period="1s", names="apiserver admin.conf controller-manager.conf"))
    proofs.eventually(lambda: "expired" in stage.on_admin("kubectl", "get", "nodes", check=False).stderr, True)
    spent = on(stage, "cp1", _SPENT_KUBELET_KEYS).stdout
    on(stage, "node1", "cat >/var/lib/kubelet/pki/kubelet-client-current.pem && systemctl restart kubelet", stdin=spent)
    assert "the kubelet's certificate on node1" in slipway(stage, "certificates renew", echo=True).stdout
    ok, _, warnings = status(stage)
    assert ok and not warnings


def is_destroyed_built_again_and_restored(stage):
    stage.destroy("--skip-preview")
    stage.up("--skip-preview")
    assert "add --other-cluster" in slipway(stage, "restore", stage.backup, "--yes", check=False).stderr
    slipway(stage, "restore", stage.backup, "--yes", "--other-cluster", echo=True)
    is_as_it_was_backed_up(stage)


def hands_the_machines_back_with_the_backups(stage):
    kept = backups(stage)
    assert f"Kept the backups in {DIRECTORY}/metal on edge" in stage.destroy("--skip-preview").stdout
    assert sorted(on(stage, "edge", f"ls -A '{DIRECTORY}/metal'").stdout.split()) == [".deleted", *kept, "notes.txt"]
    on(stage, "edge", f"rm -r '{DIRECTORY}'/metal/*.age '{DIRECTORY}/metal/.deleted'")
    proofs.nothing_is_left(stage)


ON_METAL = (
    metal_has_separate_etcd,
    keeps_two_and_says_when_one_fails,
    is_interrupted_with_the_hosts_cleared,
    restores_the_living_cluster_while_the_worker_carries_on,
    restores_after_the_control_plane_and_etcd_are_reinstalled,
    renews_certificates_that_have_expired,
    is_destroyed_built_again_and_restored,
    hands_the_machines_back_with_the_backups,
)


def plane(stage):
    return "cp1" if stage.machines else hosts(stage, "control-plane")[0]["name"]


def a_small_cluster_runs_the_older_version(stage):
    """On AWS with backups, and on existing machines without."""
    with stage.editing_config() as config:
        config["slipway:kubernetes"]["version"] = "1.33"
        if stage.machines:
            del config["slipway:hosts"]["node2"]
        else:
            config["slipway:controlPlane"]["count"] = 1
            config["slipway:backup"] = {"to": "s3", "keep": 1}
    stage.add_machines()
    stage.up("--skip-preview")
    stage.kubectl("apply", "-f", "-", stdin=WORKLOADS.read_text())
    stage.cluster = identity(stage)


def a_restore_does_not_upgrade_and_an_upgrade_takes_a_backup(stage):
    with stage.editing_config() as config:
        config["slipway:kubernetes"]["version"] = "1.34"
    assert "a restore does not upgrade it" in slipway(stage, "restore", "--yes", check=False).stderr
    stage.localcloud("fault", "kubelet-fails", "version=v1.34", f"host=*{'cp1' if stage.machines else 'plane-0'}")
    assert "The kubelet v1.34.3 does not start" in stage.up("--skip-preview", check=False).stdout
    (on_admin,) = [it for it in backups(stage) if it.startswith("before-upgrade-")]
    stage.backup = on_admin if stage.machines else backups(stage)[-1]
    stage.kubectl("delete", "secret/treasure")
    stage.kubectl("create", "configmap", "too-late")
    stage.localcloud("fault", "--clear")


def is_killed_with_the_hosts_cleared(stage):
    command = stage.command("run", "--", BIN / "slipway", "restore", "-s", stage.stack, stage.backup, "--yes")
    with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0) as job:
        assert any("starting the API server" in line for line in job.stdout)
        os.killpg(job.pid, signal.SIGKILL)
    stage.pulumi("cancel", "--yes")
    stage.pulumi("refresh", "--clear-pending-creates", "--skip-preview", "--yes")


def a_colleague_is_told_of_the_restore(stage):
    stage.project = stage.copy_project(stage.project, "colleague")
    command = f"`slipway restore -s {stage.stack} {stage.backup}`"
    refused, report = stage.up("--skip-preview", check=False), slipway(stage, "status", "--json", check=False)
    assert refused.returncode and command in refused.stdout
    assert report.returncode and command in report.stdout


def the_backup_outlasts_its_deletion(stage):
    """As retention would delete it."""
    (bucket,) = stage.inventory("bucket")
    assert f"aws-dev/held-{stage.backup}" in bucket["objects"]
    with_boto3(stage, f"bucket.Object('aws-dev/{stage.backup}').delete()")
    assert stage.backup in backups(stage)


def with_boto3(stage, statement):
    bucket = f"boto3.resource('s3', 'us-west-2').Bucket('{stage.inventory('bucket')[0]['name']}')"
    stage.run(BIN / "python", "-c", f"import boto3; bucket = {bucket}; {statement}")


def the_restore_finishes_the_upgrade(stage):
    slipway(stage, "restore", stage.backup, "--yes", echo=True)
    is_as_it_was_backed_up(stage)
    assert {it["status"]["nodeInfo"]["kubeletVersion"] for it in nodes(stage).values()} == {"v1.34.3"}


def the_backups_key_leaves_their_host(stage):
    back_up_to_a_directory(stage)
    assert "only restores: backup.keep" in slipway(stage, "restore", "--yes", check=False).stderr
    stage.up("--skip-preview")
    on(stage, "edge", "sed -i '/ slipway-backup$/d' /home/ops/.ssh/authorized_keys")


def the_bucket_is_deleted(stage):
    assert not [it for it in stage.inventory("bucket")[0]["objects"] if "held-" in it]
    with_boto3(stage, "bucket.object_versions.delete(); bucket.delete()")


def up_fixes_the_backups_and_finishes_a_renewal(stage):
    command = stage.command("run", "--", BIN / "slipway", "certificates", "renew", "-s", stage.stack)
    with subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0) as job:
        assert any("renewing the certificates" in line for line in job.stdout)
        os.killpg(job.pid, signal.SIGINT)
    on(stage, plane(stage), "systemctl disable --now slipway-backup.timer")
    assert "renewal of the certificates was cut short" in slipway(stage, "status", "--json", check=False).stdout
    assert "backups do not work as they were set up" in stage.up("--skip-preview").stdout
    proofs.is_healthy(stage)
    proofs.nothing_changes(stage)


def accidents(cut, before_the_retry, breakage):
    return (
        a_small_cluster_runs_the_older_version,
        a_restore_does_not_upgrade_and_an_upgrade_takes_a_backup,
        cut,
        a_colleague_is_told_of_the_restore,
        *before_the_retry,
        the_restore_finishes_the_upgrade,
        breakage,
        up_fixes_the_backups_and_finishes_a_renewal,
    )


ACCIDENTS = {
    "aws-dev": accidents(is_killed_with_the_hosts_cleared, [the_backup_outlasts_its_deletion], the_bucket_is_deleted),
    "metal": accidents(is_interrupted_with_the_hosts_cleared, [], the_backups_key_leaves_their_host),
}


@pytest.mark.parametrize("stack", ACCIDENTS)
def test_no_accident_in_an_upgrade_or_a_restore_loses_data_or_passes_for_success(stack):
    with staged(stack) as stage:
        for part in ACCIDENTS[stack]:
            part(stage)


@pytest.mark.parametrize(("stack", "life"), [("aws-dev", ON_AWS), ("metal", ON_METAL)], ids=["aws-dev", "metal"])
def test_a_cluster_comes_back_from_its_backup_and_renews_its_certificates(stack, life):
    with staged(stack) as stage:
        for part in life:
            part(stage)
