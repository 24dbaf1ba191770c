"""A live kubeadm cluster on AWS is upgraded, scaled and rolled."""

import json

import pytest

from tests.support.e2e import identity
from tests.support.e2e_aws import api_targets, assert_etcd_is_on, hosts
from tools.rehearsal import poller, proofs
from tools.rehearsal.secrets import assert_no_cluster_secret
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e

POOL = {"count": 2, "machine": "m6i.large"}


def edit(stage, **sections):
    with stage.editing_config() as config:
        for name, settings in sections.items():
            config[f"slipway:{name}"] = config.get(f"slipway:{name}", {}) | settings


def up(stage, *flags, check=True, **sections):
    edit(stage, **sections)
    return stage.up("--skip-preview", *flags, check=check)


def listed(stage, *what):
    return json.loads(stage.on_admin("kubectl", "get", *what, "-o", "json").stdout)["items"]


def kubelets(stage):
    """Their minors, by host."""
    names = {host["id"]: host["name"].removeprefix(f"{stage.stack}-") for host in hosts(stage)}
    return {
        names[node["spec"]["providerID"].rpartition("/")[2]]: node["status"]["nodeInfo"]["kubeletVersion"][1:5]
        for node in listed(stage, "nodes")
    }


def assert_nodes(stage, planes, workers):
    """Each machine is a Ready node that takes pods, and there is no other node."""
    machines = [*hosts(stage, "control-plane"), *hosts(stage, "worker")]
    assert [len(hosts(stage, role)) for role in ("control-plane", "worker")] == [planes, workers]
    nodes = listed(stage, "nodes")
    assert sorted(it["spec"]["providerID"].rpartition("/")[2] for it in nodes) == sorted(it["id"] for it in machines)
    for node in nodes:
        assert {it["type"]: it["status"] for it in node["status"]["conditions"]}["Ready"] == "True"
        assert not node["spec"].get("unschedulable")
    assert_etcd_is_on(stage, "control-plane")
    addresses = [host["privateAddress"] for host in machines[:planes]]
    proofs.eventually(lambda: api_targets(stage), dict.fromkeys(addresses, "healthy"))


def set_budget(stage, unavailable):
    patch = json.dumps({"spec": {"maxUnavailable": unavailable}})
    stage.kubectl("patch", "pdb/polled", "--namespace=apps", "--type=merge", "--patch", patch)


def upgrades_while_it_serves(stage):
    before = {host["id"] for host in hosts(stage)}
    with poller.polling(stage) as tallies:
        up(stage, kubernetes={"version": "1.34"})
    assert set(kubelets(stage).values()) == {"1.34"}
    assert {host["id"] for host in hosts(stage)} == before
    versions = json.loads(stage.on_admin("kubectl", "version", "-o", "json").stdout)
    assert versions["clientVersion"]["minor"] == versions["serverVersion"]["minor"] == "34"
    pods = listed(stage, "pods", "-n", "kube-system")
    images = {it["spec"]["containers"][0]["image"] for it in pods}
    assert {it.rpartition(":")[2][:5] for it in images if "/kube-" in it} == {"v1.34"}
    assert_nodes(stage, 3, 0)
    poller.assert_no_outage(tallies)


def rolls_the_control_planes_while_it_serves(stage):
    cluster, before = identity(stage), {host["id"] for host in hosts(stage, "control-plane")}
    with poller.polling(stage) as tallies:
        up(stage, controlPlane={"machine": "m6i.xlarge"})
    assert not before & {host["id"] for host in hosts(stage)}
    assert identity(stage) == cluster
    assert_nodes(stage, 3, 0)
    poller.assert_no_outage(tallies)


def test_dev_is_upgraded_and_rolled_while_it_serves():
    with staged("aws-dev") as stage:
        up(stage, kubernetes={"version": "1.33"})
        upgrades_while_it_serves(stage)
        proofs.nothing_changes(stage)
        rolls_the_control_planes_while_it_serves(stage)
        proofs.nothing_changes(stage)
        assert_no_cluster_secret(stage)
        set_budget(stage, 0)
        stage.destroy("--skip-preview")
        assert not stage.inventory()


def scales_from_2_to_4_to_1(stage):
    up(stage, pools={"work": POOL | {"count": 4}})
    assert_nodes(stage, 1, 4)
    poller.deploy(stage)
    set_budget(stage, 0)
    blocked = up(stage, check=False, pools={"work": POOL | {"count": 1}}, timeouts={"drain": "45s"})
    assert blocked.returncode
    assert "the pod apps/polled-" in blocked.stdout
    assert "the disruption budget apps/polled" in blocked.stdout
    assert_nodes(stage, 1, 4)
    set_budget(stage, 1)
    up(stage, timeouts={"drain": "10m"})
    assert_nodes(stage, 1, 1)


def a_roll_stops_at_an_unhealthy_node_and_resumes(stage):
    (old,) = hosts(stage, "worker")
    stage.localcloud("fault", "node-not-ready")
    pool = POOL | {"count": 1, "diskGb": 60}
    stopped = up(stage, "--continue-on-error", check=False, pools={"work": pool}, timeouts={"nodes": "60s"})
    assert stopped.returncode
    assert "is not Ready" in stopped.stdout
    assert old["id"] in {host["id"] for host in hosts(stage, "worker")}
    assert not any(node["spec"].get("unschedulable") for node in listed(stage, "nodes"))
    stage.localcloud("fault", "--clear")
    up(stage, timeouts={"nodes": "20m"})
    assert old["id"] not in {host["id"] for host in hosts(stage)}
    assert_nodes(stage, 1, 1)


def an_upgrade_stops_at_an_unhealthy_node_and_resumes(stage):
    """The budget lets the only worker be drained just because another joins first."""
    stage.localcloud("fault", "kubelet-fails", "version=v1.34", "host=*work-0")
    stopped = up(stage, check=False, kubernetes={"version": "1.34"}, pools={"late": POOL | {"count": 1}})
    assert stopped.returncode
    assert "The kubelet v1.34.3 does not start" in stopped.stdout
    assert kubelets(stage) == {"control-plane-0": "1.34", "work-0": "1.33", "late-0": "1.34"}
    assert "has begun" in up(stage, check=False, kubernetes={"version": "1.33"}).stdout
    stage.localcloud("fault", "--clear")
    up(stage, kubernetes={"version": "1.34"})
    assert kubelets(stage) == dict.fromkeys(("control-plane-0", "work-0", "late-0"), "1.34")


def goes_to_three_control_planes_and_back(stage):
    with stage.editing_config() as config:
        del config["slipway:pools"]["late"]
    for count in (3, 1):
        up(stage, controlPlane={"count": count})
        assert_nodes(stage, count, 1)


def test_a_small_cluster_scales_and_its_changes_stop_and_resume():
    with staged("aws-dev") as stage:
        up(stage, kubernetes={"version": "1.33"}, controlPlane={"count": 1}, pools={"work": POOL})
        scales_from_2_to_4_to_1(stage)
        a_roll_stops_at_an_unhealthy_node_and_resumes(stage)
        an_upgrade_stops_at_an_unhealthy_node_and_resumes(stage)
        goes_to_three_control_planes_and_back(stage)
        proofs.nothing_changes(stage)
        stage.destroy("--skip-preview")
        assert not stage.inventory()
