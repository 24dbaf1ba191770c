"""The steps that upgrade, roll and shrink a cluster: their order, where they stop, and that they resume."""

import pytest

from slipway.errors import SlipwayError
from slipway.kubeadm import change_spec, remove_node, replace_control_planes, upgrade
from slipway.kubernetes import pods
from slipway.runtime.report import SILENT
from tests.support.kubeadm import Interrupted
from tests.support.kubeadm_live import NEW, OLD, LiveFleet, pod, upgrading

BUDGET = {
    "metadata": {"name": "web", "namespace": "apps"},
    "spec": {"selector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]}},
    "status": {"currentHealthy": 2, "desiredHealthy": 2},
}


def whole_upgrade(request, report):
    upgrade.control_plane(request, report)
    upgrade.workers(request, report)


def handing_over(fleet, outgoing):
    return fleet.change(change_spec.ReplaceControlPlanes, outgoing, joins=[fleet.request(it) for it in fleet.planes])


def in_bursts(fleet, step, request, calls):
    """Interrupts the step ever later, until it gets through."""
    for burst in range(1, 200):
        fleet.calls_left = burst * calls
        try:
            return step(request, SILENT)
        except Interrupted:
            continue
    raise AssertionError("it never ends")


def test_etcd_goes_first_then_every_api_server_and_then_each_kubelet(monkeypatch):
    fleet = LiveFleet(monkeypatch, etcd_hosts=1, workers=2)
    fleet.events.clear()
    upgrade.check(upgrading(fleet), SILENT)
    assert fleet.events == []
    whole_upgrade(upgrading(fleet), SILENT)
    assert fleet.events == [
        *[("e0", "etcd"), ("cp0", "apply"), ("cp1", "node"), ("cp2", "node"), ("admin", NEW)],
        *[("cp0", "kubelet"), ("cp1", "kubelet"), ("cp2", "kubelet")],
        *[("w0", "node"), ("w0", "kubelet"), ("w1", "node"), ("w1", "kubelet")],
    ]
    assert not fleet.cordoned | fleet.diverted


def test_an_upgrade_stops_at_the_first_unhealthy_node_until_it_is_mended(monkeypatch):
    fleet = LiveFleet(monkeypatch, workers=2)
    fleet.broken = {(fleet.node_of("w0"), NEW)}
    for _ in range(2):
        with pytest.raises(SlipwayError, match=f"{fleet.node_of('w0')} is not Ready"):
            whole_upgrade(upgrading(fleet), SILENT)
        assert (fleet.kubelets[fleet.node_of("w1")], fleet.cordoned) == (OLD, {fleet.node_of("w0")})
    fleet.broken, fleet.events = set(), []
    whole_upgrade(upgrading(fleet), SILENT)
    assert (fleet.events, fleet.cordoned) == ([("admin", NEW), ("w1", "node"), ("w1", "kubelet")], set())


def test_an_interrupted_upgrade_does_nothing_twice(monkeypatch):
    fleet = LiveFleet(monkeypatch)
    in_bursts(fleet, whole_upgrade, upgrading(fleet), 7)
    done = [it for it in fleet.events if it[1] in ("apply", "node", "kubelet")]
    assert len(done) == len(set(done)) == 8
    assert not fleet.cordoned | fleet.diverted


def test_an_upgrade_does_not_begin_with_an_unhealthy_node_or_a_lost_member(monkeypatch):
    fleet = LiveFleet(monkeypatch)
    fleet.broken = {(fleet.node_of("w0"), OLD)}
    with pytest.raises(SlipwayError, match="is not Ready"):
        upgrade.check(upgrading(fleet), SILENT)
    fleet.replace("cp1")
    with pytest.raises(SlipwayError, match="is lost"):
        upgrade.check(upgrading(fleet), SILENT)


@pytest.mark.parametrize("calls", [1000, 5])
def test_each_new_control_plane_joins_before_the_old_one_leaves(monkeypatch, calls):
    fleet = LiveFleet(monkeypatch, workers=0)
    old, fleet.events = [fleet.roll(name) for name in fleet.planes], []
    in_bursts(fleet, replace_control_planes.of_control_planes, handing_over(fleet, old), calls)
    order = [it for n in range(3) for it in ((f"cp{n}", "join"), (f"old-cp{n}", "clear"))]
    assert [it for it in dict.fromkeys(fleet.events) if it in order] == order
    assert {it.peer_url for it in fleet.members} == {it.peer_url for it in fleet.machines(fleet.planes)}
    assert fleet.nodes == {fleet.node_of(name) for name in fleet.planes}


def test_a_roll_stops_at_an_unhealthy_control_plane_and_passes_over_a_dead_one(monkeypatch):
    fleet = LiveFleet(monkeypatch, workers=0)
    request = handing_over(fleet, [fleet.roll(name) for name in fleet.planes])
    fleet.hosts["old-cp2"].is_down, fleet.broken = True, {(fleet.node_of("cp0"), OLD)}
    with pytest.raises(SlipwayError, match="is not Ready"):
        replace_control_planes.of_control_planes(request, SILENT)
    assert [fleet.hosts[name].joined for name in ("old-cp0", "old-cp1", "cp1")] == [True, True, False]
    fleet.broken = set()
    replace_control_planes.of_control_planes(request, SILENT)
    assert len(fleet.members) == len(fleet.nodes) == 3


def test_three_control_planes_become_one(monkeypatch):
    fleet = LiveFleet(monkeypatch, workers=0)
    leaving, fleet.planes = fleet.machines(["cp1", "cp2"]), ["cp0"]
    replace_control_planes.of_control_planes(handing_over(fleet, leaving), SILENT)
    assert [it.peer_url for it in fleet.members] == [fleet.hosts["cp0"].machine.peer_url]
    assert fleet.nodes == {fleet.node_of("cp0")}


@pytest.mark.parametrize("calls", [1000, 5])
def test_etcds_hosts_are_rolled_and_the_api_servers_follow(monkeypatch, calls):
    fleet = LiveFleet(monkeypatch, workers=0, etcd_hosts=3)
    old, cluster = [fleet.roll(name) for name in fleet.etcd_hosts], fleet.request("cp0").cluster
    request = fleet.change(change_spec.ReplaceEtcd, old, cluster=cluster, control_planes=fleet.machines(fleet.planes))
    in_bursts(fleet, replace_control_planes.of_etcd, request, calls)
    assert {it.peer_url for it in fleet.members} == {it.peer_url for it in cluster.etcd}
    assert {fleet.hosts[name].etcd_servers for name in fleet.planes} == {",".join(cluster.etcd_endpoints)}
    assert fleet.config["etcd"]["external"]["endpoints"] == cluster.etcd_endpoints


def test_a_blocked_drain_names_the_pod_and_the_budget_and_is_undone(monkeypatch):
    fleet = LiveFleet(monkeypatch, planes=1, workers=3)
    leaving = fleet.machines(["w1", "w2"])
    fleet.pods = [pod("web-1", fleet.node_of("w2")), pod("agent-1", fleet.node_of("w2"), kind="DaemonSet")]
    fleet.budgets, request = [BUDGET], fleet.change(change_spec.Drain, leaving, control_planes=[])
    with pytest.raises(SlipwayError, match=r"(?s)apps/web-1 .* budget apps/web, which needs 2 .*timeouts.drain"):
        remove_node.empty(request, SILENT)
    assert not fleet.cordoned
    fleet.budgets = []
    remove_node.empty(request, SILENT)
    remove_node.of_workers(fleet.change(change_spec.ReplaceWorkers, leaving), SILENT)
    assert [pods.name_of(it) for it in fleet.pods] == ["apps/agent-1"]
    assert fleet.nodes == {fleet.node_of("cp0"), fleet.node_of("w0")}


def test_no_budget_holds_a_dead_node(monkeypatch):
    fleet = LiveFleet(monkeypatch, planes=1)
    fleet.pods, fleet.budgets, fleet.hosts["w0"].is_down = [pod("web-1", fleet.node_of("w0"))], [BUDGET], True
    remove_node.of_workers(fleet.change(change_spec.ReplaceWorkers, fleet.machines(["w0"])), SILENT)
    assert fleet.nodes == {fleet.node_of("cp0")}


def test_a_budget_of_other_pods_is_not_blamed():
    assert pods.budget_of(pod("db-1", "a"), [BUDGET]) == ""
    assert "several" in pods.budget_of(pod("web-1", "a"), [BUDGET, BUDGET])


@pytest.mark.parametrize(
    ("others", "spared"),
    [
        ([], False),
        ([pod("web-2", "a")], True),
        ([pod("web-0", "a")], False),
        ([pod("web-2", "b")], False),
        ([pod("web-2", "b", ready=False)], True),
        ([pod("db-2", "b", ready=False)], False),
    ],
)
def test_the_last_replica_that_serves_waits_for_another(others, spared):
    own = pod("web-1", "a")
    assert pods.is_last_replica(own, [own, *others]) == spared
