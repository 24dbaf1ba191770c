"""Hosts that were replaced behind Pulumi's back."""

import pytest

from slipway import ssh
from slipway.errors import SlipwayError
from tests.support.kubeadm import Fleet


def after_losing(monkeypatch, *names, same_address=False, **layout):
    fleet = Fleet(monkeypatch, **layout).up()
    for name in names:
        fleet.replace(name, same_address=same_address)
    return fleet


@pytest.mark.parametrize("same_address", [False, True])
@pytest.mark.parametrize(
    ("etcd_hosts", "lost"),
    [(0, "cp0"), (0, "cp2"), (0, "w0"), (3, "e0"), (3, "e2"), (3, "cp0 cp1"), (3, "cp0 e0"), (5, "e0 e3")],
)
def test_a_minority_is_rebuilt(monkeypatch, etcd_hosts, lost, same_address):
    fleet = after_losing(monkeypatch, *lost.split(), same_address=same_address, etcd_hosts=etcd_hosts).up()
    fleet.assert_whole()
    assert fleet.tokens == set()
    assert {name for name, verb in fleet.calls if verb in ("clear", "join", "start")} == set(lost.split())


def test_two_of_five_control_planes_are_rebuilt(monkeypatch):
    after_losing(monkeypatch, "cp0", "cp3", planes=5).up().assert_whole()


def test_api_servers_and_kubeadm_config_follow_a_new_etcd_host(monkeypatch):
    fleet = after_losing(monkeypatch, "e0", "cp0", etcd_hosts=3)
    fleet.config["etcd"]["external"]["httpEndpoints"] = ["https://old:2379"]
    fleet.config["theirs"] = "kept"
    wanted = fleet.up().request("cp0").cluster.etcd_endpoints
    assert {fleet.hosts[name].etcd_servers for name in fleet.planes} == {",".join(wanted)}
    assert fleet.config["etcd"]["external"]["endpoints"] == fleet.config["etcd"]["external"]["httpEndpoints"] == wanted
    assert fleet.config["theirs"] == "kept"


def test_a_dead_member_goes_before_a_half_joined_one_that_the_quorum_needs(monkeypatch):
    fleet = after_losing(monkeypatch, "cp2")
    fleet.hosts["cp1"].joined = False
    fleet.up().assert_whole()


def test_a_control_plane_that_etcd_no_longer_lists_joins_again(monkeypatch):
    fleet = Fleet(monkeypatch).up()
    fleet.members.pop()
    fleet.up().assert_whole()


@pytest.mark.parametrize(
    ("layout", "lost", "says"),
    [
        ({}, "cp0 cp1", "etcd has lost its quorum: of 3 members, only cp2"),
        ({}, "cp1 cp2", "etcd has lost its quorum: of 3 members, only cp0"),
        ({"etcd_hosts": 3}, "e0 e1", "etcd has lost its quorum: of 3 members, only e2"),
        ({"etcd_hosts": 3}, "e0 e1 e2", "Every etcd host of this cluster was lost"),
        ({}, "cp0 cp1 cp2", "Every control plane of this cluster was lost"),
        ({"planes": 1}, "cp0", "Every control plane of this cluster was lost"),
        ({"etcd_hosts": 3}, "cp0 cp1 cp2", "Every control plane of this cluster was lost"),
    ],
)
def test_what_cannot_be_rebuilt_is_refused_at_once_with_nothing_touched(monkeypatch, layout, lost, says):
    fleet = after_losing(monkeypatch, *lost.split(), **layout)
    with pytest.raises(SlipwayError, match=says):
        fleet.up()
    assert (fleet.changes, fleet.now) == ([], 0)


def test_separate_etcd_vetoes_a_second_init_even_when_state_knows_of_no_first(monkeypatch):
    fleet = after_losing(monkeypatch, "cp0", planes=1, etcd_hosts=3)
    fleet.founders = None
    with pytest.raises(SlipwayError, match="The etcd hosts hold a cluster"):
        fleet.up()
    assert fleet.clusters_made == 1


def test_stopped_hosts_keep_their_places_and_are_named(monkeypatch):
    fleet = Fleet(monkeypatch).up()
    fleet.hosts["cp1"].is_down = True
    fleet.join("cp0")
    fleet.hosts["cp2"].is_down = True
    with pytest.raises(SlipwayError, match=r"no quorum while cp1 .* and cp2 .* cannot be reached"):
        fleet.join("cp0")
    assert (len(fleet.members), fleet.now <= 35) == (3, True)


def test_no_member_is_added_while_another_is_down(monkeypatch):
    fleet = after_losing(monkeypatch, "cp0", planes=5)
    fleet.hosts["cp4"].is_down = True
    with pytest.raises(ssh.SshError, match="cp4"):
        fleet.join("cp0")


def test_a_worker_joins_while_the_first_control_plane_is_down(monkeypatch):
    fleet = after_losing(monkeypatch, "w0")
    fleet.hosts["cp0"].is_down = True
    fleet.join("w0")
    assert fleet.hosts["w0"].joined
