"""OKE's whole life on localcloud: the shipped stacks, delays, and what happens when a gate or a rule is taken out."""

import json
import re
import subprocess

import pytest

from slipway.keys import generate
from tests.support.e2e import failed_up
from tests.support.graph import Graph
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e


def cloud_calls(stage):
    return [json.loads(line) for line in (stage.home / "running-world/oci-calls.jsonl").read_text().splitlines()]


def without_gate(stage, name):
    """Makes the gates of this name pass without probing, and leaves the rest of the graph as it is."""
    line = 'command = across_hosts(name, "gate", args.probe.apply(request), args.guards, after)'
    stage.edit_source(
        "components/gate.py", line, f'{line} if not name.endswith("{name}") else _nothing(name, opts=after)'
    )
    stage.edit_source(
        "components/gate.py", "import pulumi\n", "import pulumi\nfrom pulumi_command.local import Command as _nothing\n"
    )


def export_kubeconfigs(stage):
    stage.slipway("kubeconfig")
    stage.slipway("kubeconfig", "--service-account", "deployer")
    files = [stage.project / f"{stage.stack}{suffix}.kubeconfig" for suffix in ("", "-deployer")]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]
    return files


def who_am_i(stage, kubeconfig):
    tunnel = subprocess.Popen(
        **stage.command("run", "--", BIN / "slipway", "tunnel", "-s", stage.stack), stderr=subprocess.PIPE
    )
    with tunnel:
        try:
            assert "leads to the API" in tunnel.stderr.readline()
            asked = stage.run(
                "kubectl", f"--kubeconfig={kubeconfig}", "auth", "whoami", "-o", "jsonpath={..username}", check=False
            )
        finally:
            tunnel.terminate()
    return asked.stdout or asked.stderr


def test_dev_comes_up_through_delays_takes_edits_and_goes_down_in_order():
    with staged("dev") as stage:
        stage.localcloud("fault", "slow-boot", "seconds=60")
        proofs.comes_up(stage)
        for proof in proofs.IN_USE:
            proof(stage)
        assert_no_cluster_secret(stage)
        assert Graph.from_export(stage.export()).missing_gates() == []
        assert "Ready" in stage.on_admin("kubectl", "get", "nodes").stdout
        assert "Ready" in stage.on_admin("sudo", "kubectl", "get", "nodes").stdout
        served = stage.on_admin("cat", "/etc/ssh/ssh_host_ed25519_key.pub").stdout.split()[1]
        assert served not in stage.on_admin("sudo", "cat", "/var/lib/cloud/instance/cloud-config.txt").stdout

        admin, deployer = export_kubeconfigs(stage)
        assert who_am_i(stage, admin) == "system:serviceaccount:kube-system:slipway-admin"
        assert who_am_i(stage, deployer) == "system:serviceaccount:apps:deployer"

        original, stage.project = stage.project, stage.copy_project(stage.project, "colleague")
        stage.pulumi("preview", "--refresh", "--diff", "--expect-no-changes")
        stage.project = original

        machines, key = stage.inventory("instance"), generate().public
        with stage.editing_config() as config:
            config["slipway:serviceAccounts"] = {"reader": {"namespace": "apps", "role": "view"}}
            config["slipway:access"]["sshPublicKeys"] = [key]
        stage.up("--skip-preview")
        assert stage.inventory("instance") == machines
        assert key in stage.on_admin("cat", ".ssh/operator_keys").stdout
        proofs.eventually(lambda: "Unauthorized" in who_am_i(stage, deployer), True)
        assert "hello" in stage.kubectl("get", "pods", account="reader").stdout

        before = stage.inventory()
        with stage.editing_config() as config:
            config["slipway:network"]["cidr"] = "10.9.0.0/16"
        assert "network.cidr: the stack was built with 10.0.0.0/16" in failed_up(stage)
        assert stage.inventory() == before

        proofs.holds_cloud_resources(stage)
        stage.localcloud("fault", "slow-balancer-delete", "seconds=20")
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)
        calls = cloud_calls(stage)
        balancers_gone = [
            n for n, call in enumerate(calls) if (call.get("event"), call.get("type")) == ("deleted", "load-balancer")
        ]
        teardown = [
            n
            for n, call in enumerate(calls)
            if call.get("method") == "DELETE" and re.search("/(clusters|subnets|nodePools)/", call["path"])
        ]
        assert len(balancers_gone) == 2
        assert max(balancers_gone) < min(teardown)
        group_made = next(
            n for n, call in enumerate(calls) if (call.get("event"), call.get("type")) == ("created", "policy")
        )
        assert group_made < next(n for n, call in enumerate(calls) if call.get("path") == "/v1/x509")
        stage.destroy()


def test_prod_comes_up_through_slow_iam_survives_a_lost_node_and_is_destroyed_without_its_bastion():
    with staged("prod") as stage:
        stage.localcloud("fault", "slow-iam", "seconds=90")
        proofs.comes_up(stage)
        for proof in proofs.IN_USE:
            proof(stage)
        assert_no_cluster_secret(stage)
        assert proofs.fetch_from_outside(stage, source="192.0.2.77") == ""

        nodes = json.loads(stage.kubectl("get", "nodes", "-l", "workload=batch", "-o", "json").stdout)["items"]
        assert [
            {"key": "workload", "value": "batch", "effect": "NoSchedule"} in node["spec"]["taints"] for node in nodes
        ] == [True]
        assert stage.kubectl("auth", "can-i", "list", "pods", "-A", account="auditor").stdout.strip() == "yes"
        assert "does not expire" in stage.slipway("kubeconfig", "--service-account", "deployer").stdout
        assert who_am_i(stage, stage.project / "prod-deployer.kubeconfig") == "system:serviceaccount:apps:deployer"

        replace_ingress_nodes(stage)
        proofs.deployer_is_confined(stage)
        proofs.ingress_reaches_the_pod(stage)

        before = stage.inventory()
        assert stage.destroy("--skip-preview", check=False).returncode != 0
        assert stage.inventory() == before

        with stage.editing_config() as config:
            config["slipway:protect"] = False
        stage.up("--skip-preview")
        stage.localcloud("kill", "prod-bastion")
        assert "Going on without the cluster" in stage.destroy("--skip-preview").stdout
        proofs.nothing_is_left(stage)


def replace_ingress_nodes(stage):
    """Terminates every node behind the balancer, as OCI itself might, and waits for OKE's replacements."""

    def ready_nodes():
        rows = stage.kubectl("get", "nodes", "-l", "slipway-pool=default", "--no-headers").stdout.splitlines()
        return {row.split()[0] for row in rows if row.split()[1] == "Ready"}

    old = ready_nodes()
    stage.kubectl("delete", "pod/hello", "--namespace=apps")
    ids = [item["id"] for item in stage.inventory("instance") if item["privateAddress"] in old]
    terminate = (
        "import oci, sys; client = oci.core.ComputeClient(oci.config.from_file() | {'region': 'eu-frankfurt-1'});"
        "[client.terminate_instance(id) for id in sys.argv[1:]]"
    )
    stage.run(BIN / "python", "-c", terminate, *ids)
    proofs.eventually(lambda: len(ready_nodes() - old), 3, seconds=240)


def test_a_slow_boot_fails_without_the_sentinel_gate():
    with staged("dev") as stage:
        stage.localcloud("fault", "slow-boot", "seconds=60")
        without_gate(stage, "-sentinel")
        assert "lacks a tool" in failed_up(stage)


def test_slow_iam_fails_without_the_identity_gate():
    with staged("prod") as stage:
        stage.localcloud("fault", "slow-iam", "seconds=90")
        without_gate(stage, "-identity")
        assert "NotAuthorizedOrNotFound" in failed_up(stage)
