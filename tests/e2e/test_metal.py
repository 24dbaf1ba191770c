"""kubeadm's whole life on plain hosts."""

import json

import pytest

from tests.support.e2e import nodes, on
from tests.support.graph import Graph
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def test_metal_waits_for_a_late_machine_takes_edits_and_hands_the_machines_back():
    with staged("metal") as stage:
        stage.add_machines(late=["node2"])
        on(stage, "edge", "install -D -o ops /etc/hostname /home/ops/.kube/config && chown ops /home/ops/.kube")
        proofs.comes_up(stage)
        for proof in proofs.IN_USE:
            proof(stage)
        assert_no_cluster_secret(stage)
        assert Graph.from_export(stage.export()).missing_gates() == []

        stage.kubectl("create", "secret", "generic", "canary", "--from-literal=word=plain-text-canary")
        stage.kubectl("create", "configmap", "canary", "--from-literal=word=visible-canary")
        assert on(stage, "cp1", "grep -rlF visible-canary /var/lib/etcd").stdout
        assert (
            on(stage, "cp1", "grep -rlF plain-text-canary /var/lib/etcd /var/log/kubernetes", check=False).stdout == ""
        )
        assert on(stage, "cp1", """grep -c '"name":"canary"' /var/log/kubernetes/audit/audit.log""").returncode == 0
        assert "Slipway" not in on(stage, "cp1", "kubeadm token list").stdout
        for name, answer in (("x.apps", "192.0.2.10"), ("api-int", "192.0.2.10"), ("db.shop.svc", "")):
            assert on(stage, "edge", f"dig +short @192.0.2.10 {name}.metal.lab.example.com").stdout.strip() == answer
        placed = stage.kubectl("get", "pods", "-n", "traefik", "-o", "jsonpath={..nodeName}").stdout
        assert set(placed.split()) == {"node1"}

        # Reinstalled behind Pulumi's back. localcloud puts the new host key in known_hosts, as its owner would.
        stage.localcloud("machine", "remove", "node2")
        stage.localcloud("machine", "add", "node2", "192.0.2.22")
        stage.before["node2"] = proofs.machine_contents(stage, "node2")
        assert "no longer the machine" in stage.up("--skip-preview").stdout
        rebuilt = nodes(stage)["node2"]["status"]
        assert rebuilt["nodeInfo"]["machineID"] == on(stage, "node2", "cat /etc/machine-id").stdout.strip()
        assert {it["type"]: it["status"] for it in rebuilt["conditions"]}["Ready"] == "True"
        proofs.nothing_changes(stage)
        checked = stage.slipway("check", "--online", "--json")
        assert {it["check"] for it in json.loads(checked.stdout)["problems"]} <= {"support", "placeholder"}

        with stage.editing_config() as config:
            del config["slipway:hosts"]["node2"]
            config["slipway:hosts"]["node1"] |= {"labels": {"disk": "ssd"}, "taints": ["slow=yes:PreferNoSchedule"]}
        stage.up("--skip-preview")
        found = nodes(stage)
        assert set(found) == {"cp1", "node1"}
        assert found["node1"]["metadata"]["labels"]["disk"] == "ssd"
        assert found["node1"]["spec"]["taints"] == [{"key": "slow", "value": "yes", "effect": "PreferNoSchedule"}]

        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)
        assert on(stage, "edge", "cat /home/ops/.kube/config").stdout.strip() == "edge"


def test_a_compact_calico_cluster_on_named_hosts_with_a_key_file_and_no_bastion():
    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:kubernetes"]["cni"] = "calico"
            config["slipway:ssh"]["privateKeyPath"] = "~/.ssh/id_ed25519"
            config["slipway:hosts"] = {
                "edge": {"address": "192.0.2.10", "roles": ["load-balancer", "dns"]},
                "cp1": {"address": "192.0.2.11", "roles": ["control-plane"]},
            }
        stage.add_machines()
        with stage.editing_config() as config:
            for name, host in config["slipway:hosts"].items():
                host["address"] = f"{name}.lab.test"

        on(stage, "cp1", "mkdir /etc/kubernetes && touch /etc/kubernetes/admin.conf")
        assert "a cluster that Slipway did not make" in stage.up("--skip-preview", check=False).stdout
        stage.destroy("--skip-preview")
        on(stage, "cp1", "rm /etc/kubernetes/admin.conf && rmdir /etc/kubernetes")

        own_config = 'version = 2\nroot = "/var/lib/containerd/own"\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
        on(stage, "cp1", "apt-get update && apt-get install -y --no-install-recommends containerd")
        on(stage, "cp1", "cat > /etc/containerd/config.toml && systemctl restart containerd", stdin=own_config)
        for proof in (proofs.comes_up, *proofs.IN_USE):
            proof(stage)
        assert "/var/lib/containerd/own" in on(stage, "cp1", "cat /etc/containerd/config.toml").stdout
        proofs.goes_down(stage)
        assert on(stage, "cp1", "cat /etc/containerd/config.toml").stdout == own_config
        assert on(stage, "cp1", "systemctl is-active containerd; ctr -n k8s.io images list -q").stdout == "active\n"
        assert proofs.machine_contents(stage, "edge") == stage.before["edge"]


def test_one_machine_behind_the_users_own_address_with_no_pod_network():
    with staged("metal") as stage:
        with stage.editing_config() as config:
            config["slipway:kubernetes"]["cni"] = "none"
            config["slipway:loadBalancer"] = {"address": "192.0.2.11"}
            config["slipway:hosts"] = {"cp1": {"address": "192.0.2.11", "roles": ["control-plane"]}}
        stage.add_machines()
        proofs.comes_up(stage)
        assert stage.kubectl("get", "nodes", "--no-headers").stdout.split()[:2] == ["cp1", "NotReady"]
        proofs.nothing_changes(stage)

        # As after a destroy that could not reach it.
        on(stage, "cp1", "/var/lib/slipway/reset")
        assert "NOT reset" in stage.destroy("--skip-preview").stdout
        proofs.nothing_is_left(stage)
