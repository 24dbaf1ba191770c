"""Existing machines with no single point of failure: a virtual IP, reboots, and an upgrade with separate etcd."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.e2e import failed_up, nodes, on, with_timeouts
from tools.rehearsal import poller, proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e

VIRTUAL_IP = "192.0.2.50"


def numbered(prefix, first, count, *roles):
    return {f"{prefix}{n + 1}": {"address": f"192.0.2.{first + n}", "roles": list(roles)} for n in range(count)}


def set_up(stage, hosts, version="1.34"):
    with stage.editing_config() as config:
        config["slipway:hosts"], config["slipway:loadBalancer"] = hosts, {"virtualIp": VIRTUAL_IP}
        config["slipway:kubernetes"]["version"] = version
    stage.add_machines()


def holder(stage, names):
    (found,) = [it for it in names if f"{VIRTUAL_IP}/32" in on(stage, it, "ip -4 -o address").stdout]
    return found


def boot_ids(stage):
    return {it: on(stage, it, "cat /proc/sys/kernel/random/boot_id").stdout for it in stage.machines}


@contextmanager
def no_connection_drops(stage):
    poller.deploy(stage)
    arguments = [poller.write_kubeconfig(stage, VIRTUAL_IP), VIRTUAL_IP, f"polled.{stage.outputs()['appsDomain']}"]
    command = stage.command("run", "--", sys.executable, Path(__file__).with_name("held_connections.py"), *arguments)
    with subprocess.Popen(**command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdout.readline() == "1\n"
        yield
        rounds = client.communicate()[0].split()
    assert client.returncode == 0
    print(f"Both connections lasted for {rounds[-1]} rounds.")


def loses_the_holder(stage, names):
    lost = holder(stage, names)
    with poller.polling(stage, VIRTUAL_IP) as tallies:
        time.sleep(3)
        stage.localcloud("kill", lost)
        time.sleep(60)
    assert holder(stage, [it for it in names if it != lost])
    poller.assert_no_outage(tallies)
    assert all(1 < it.silence <= poller.LONGEST_OUTAGE for it in tallies.values())
    del stage.before[lost]


def test_three_machines_make_a_cluster_that_grows_reboots_and_loses_one():
    with staged("metal") as stage:
        planes = numbered("cp", 11, 3, "control-plane", "worker")
        for name in ("cp1", "cp2"):
            planes[name]["roles"].append("dns")
        set_up(stage, planes)
        stage.localcloud("machine", "add", "squatter", VIRTUAL_IP)
        assert f"has {VIRTUAL_IP} already" in failed_up(stage)
        stage.localcloud("machine", "remove", "squatter")
        for proof in (proofs.comes_up, *proofs.IN_USE, proofs.app_sees_its_client, proofs.is_healthy):
            proof(stage)
        for server in stage.outputs()["nameServers"]:
            assert on(stage, "cp1", f"dig +short @{server} api.metal.lab.example.com").stdout.strip() == VIRTUAL_IP

        with stage.editing_config() as config:
            config["slipway:hosts"] |= numbered("node", 21, 1, "worker")
        stage.localcloud("machine", "add", "node1", "192.0.2.21")
        stage.before["node1"] = proofs.machine_contents(stage, "node1")
        with no_connection_drops(stage):
            stage.up("--skip-preview")
        assert "192.0.2.21:30080" in on(stage, holder(stage, planes), "cat /etc/slipway/haproxy.conf").stdout

        reboots_and_resumes(stage)
        proofs.nothing_changes(stage)
        loses_the_holder(stage, list(planes))
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)


def reboots_and_resumes(stage):
    def reboot(*flags, check=True):
        return stage.run(BIN / "slipway", "reboot", "-s", stage.stack, *flags, check=check, echo=True)

    before = boot_ids(stage)
    assert "No host needs a reboot" in reboot("--needed", "--yes").stdout
    on(stage, "cp2", "touch /run/reboot-required")
    assert "cp2 must reboot" in stage.slipway("status").stdout
    assert "not confirmed" in reboot(check=False).stdout

    with_timeouts(stage, ssh="45s")
    on(stage, "cp2", "systemctl disable ssh")
    stopped = reboot("--update", "--yes", check=False)
    assert stopped.returncode
    assert "cp2 has not come back" in stopped.stdout
    halfway = boot_ids(stage)
    assert [it for it in before if halfway[it] != before[it]] == ["cp1", "cp2"]

    with stage.editing_config() as config:
        del config["slipway:timeouts"]
    on(stage, "cp2", "systemctl enable --now ssh")
    assert "a reboot has not finished with cp2, cp3, node1" in stage.slipway("status", check=False).stdout
    with poller.polling(stage, VIRTUAL_IP) as tallies:
        reboot("--yes")
    assert [it for it, now in boot_ids(stage).items() if now != halfway[it]] == ["cp3", "node1"]
    assert not any(it["spec"].get("unschedulable") for it in nodes(stage).values())
    assert "reboot" not in stage.slipway("status").stdout
    poller.assert_no_outage(tallies)


def test_separate_etcd_behind_two_load_balancers_is_upgraded_while_it_serves():
    with staged("metal") as stage:
        balancers = numbered("lb", 5, 2, "load-balancer", "dns")
        set_up(stage, balancers | numbered("cp", 11, 3, "control-plane") | numbered("etcd", 31, 3, "etcd"), "1.33")
        proofs.comes_up(stage)
        with stage.editing_config() as config:
            config["slipway:kubernetes"]["version"] = "1.34"
        with poller.polling(stage, VIRTUAL_IP) as tallies:
            stage.up("--skip-preview")
        assert {it["status"]["nodeInfo"]["kubeletVersion"][:5] for it in nodes(stage).values()} == {"v1.34"}
        for name in ("etcd1", "etcd2", "etcd3"):
            assert on(stage, name, "kubelet --version").stdout.startswith("Kubernetes v1.34")
        assert on(stage, "cp1", "test -e /etc/kubernetes/manifests/etcd.yaml", check=False).returncode
        poller.assert_no_outage(tallies)
        proofs.nothing_changes(stage)
        loses_the_holder(stage, list(balancers))
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)
