"""Zones, images and hosts: chosen once, then kept or refused."""

import json
import random
from collections import Counter

import pytest

from slipway.runtime.state import Resource, State
from tests.support.aws import (
    ACCOUNT,
    EXISTING,
    PLANE,
    POOL,
    PRIVATE,
    PUBLIC,
    ZONES,
    FakeRegion,
    planned,
    refusals,
    state_after,
)

OTHER_ACCOUNT = "999988887777"
LIVE = {"controlPlane": PLANE | {"etcd": PLANE}, "pools": {"work": POOL}}


def by_name(plan):
    return {host.name: host for host in plan.hosts}


def test_control_planes_get_a_zone_each():
    assert [host.zone for host in planned().with_role("control-plane")] == ZONES[:3]


def test_zones_that_lack_a_machine_type_are_skipped():
    assert list(planned(controlPlane=PLANE | {"machine": "m7i.large"}).zones.values()) == ZONES[1:4]


def test_a_zone_that_a_pool_needs_is_preferred():
    plan = planned(pools={"gpu": POOL | {"machine": "g5.xlarge"}})
    assert {host.zone for host in plan.with_role("worker")} == {ZONES[4]}


def test_the_image_follows_the_machine_types_architecture():
    hosts = by_name(planned(pools={"arm": POOL | {"machine": "m7g.large"}}))
    assert (hosts["arm-0"].image_id, hosts["control-plane-0"].image_id) == ("ami-arm64-1", "ami-x86_64-1")


@pytest.mark.parametrize(
    ("settings", "path", "says"),
    [
        ({"network": {"existing": EXISTING | {"id": "vpc-0000000f"}}}, "network.existing.id", "has no"),
        (
            {"network": {"existing": EXISTING | {"privateSubnets": ["subnet-0000000f"]}}},
            "network.existing.privateSubnets",
            "has no",
        ),
        (
            {
                "network": {
                    "existing": EXISTING | {"publicSubnets": PUBLIC[1:], "privateSubnets": [PUBLIC[0], PRIVATE[0]]}
                }
            },
            "network.existing.privateSubnets",
            "one zone",
        ),
        ({"dns": {"baseDomain": "k8s.example.com"}}, "dns.parentZone", "no public zones"),
        ({"dns": {"baseDomain": "twice.example"}}, "dns.parentZone", "2 public zones"),
        ({"account": {"awsAccountId": OTHER_ACCOUNT}}, "account.awsAccountId", ACCOUNT),
    ],
)
def test_refuses_what_the_account_cannot_honour(settings, path, says):
    found = refusals(**settings)
    assert list(found) == [path]
    assert says in found[path]


def test_a_delegated_stack_outlives_its_parent_zone():
    dns = {"baseDomain": "gone.example"}
    record = {"stdin": json.dumps({"zone": "demo.gone.example", "parent_zone": "gone.example"})}
    delegated = (
        Resource("command:local:Command", "demo-public-delegated", record),
        Resource("aws:route53/record:Record", "demo-public-delegation", {"zoneId": "Z9"}),
    )
    assert planned(State(state_after().resources + delegated), dns=dns).parent_zone_id == "Z9"


def test_a_live_stack_ignores_newer_images_and_withdrawn_types():
    assert planned(state_after(**LIVE), FakeRegion(release=2, types={}), **LIVE) == planned(**LIVE)


def test_a_new_node_gets_its_pools_image_and_a_new_pool_the_newest():
    pools = {"work": POOL | {"count": 3}, "more": POOL}
    hosts = by_name(planned(state_after(**LIVE), FakeRegion(release=2), **LIVE | {"pools": pools}))
    assert (hosts["work-2"].image_id, hosts["more-0"].image_id) == ("ami-x86_64-1", "ami-x86_64-2")


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"name": "other"}, "name"),
        ({"region_name": "us-west-2"}, "aws:region"),
        ({"account": {"awsAccountId": OTHER_ACCOUNT}}, "account.awsAccountId"),
        ({"network": {"cidr": "10.1.0.0/16"}}, "network.cidr"),
        ({"network": {"zones": 2}}, "network.zones"),
        ({"network": {"zones": ZONES[1:4]}}, "network.zones"),
        ({"network": {"existing": EXISTING}}, "network.existing"),
        ({"controlPlane": PLANE | {"etcd": PLANE | {"count": 5}}}, "controlPlane.etcd.count"),
        ({"controlPlane": PLANE}, "controlPlane.etcd"),
        ({"controlPlane": PLANE | {"etcd": PLANE | {"count": 1}}}, "controlPlane.etcd.count"),
    ],
)
def test_refuses_a_change_that_would_rebuild(change, path):
    assert list(refusals(state_after(**LIVE), **LIVE | change)) == [path]


def test_the_first_account_is_kept():
    assert OTHER_ACCOUNT in refusals(state_after(), caller=OTHER_ACCOUNT)["account.awsAccountId"]


def test_a_stack_that_made_nothing_is_bound_to_nothing():
    provider_only = State(state_after().resources[:1])
    assert planned(provider_only, caller=OTHER_ACCOUNT, name="other").hosts


def test_a_failed_up_is_completed_in_the_same_zones():
    kept = [it for it in state_after().resources if "Instance" not in it.type and it.name != "demo-private-1"]
    assert planned(State(tuple(kept))).zones == planned().zones


def test_the_bastion_can_be_rebuilt_on_another_architecture():
    plan = planned(state_after(), bastion={"machine": "m7g.large"})
    assert by_name(plan)["bastion"].image_id == "ami-arm64-1"


@pytest.mark.parametrize("seed", range(20))
def test_no_allowed_change_moves_a_host_or_a_zone(seed):
    chance, state, before, zones = random.Random(seed), None, None, 1
    for release in range(4):
        zones = min(6, zones + chance.randrange(3))
        pools = {name: POOL | {"count": chance.randrange(8)} for name in ("a", "a-1", "b") if chance.random() < 0.7}
        settings = {"network": {"zones": zones, "nat": chance.choice(["single", "perZone"])}, "pools": pools}
        plan, state = planned(state, **settings), state_after(state, **settings)
        assert len(by_name(plan)) == 5 + sum(pool["count"] for pool in pools.values())
        assert len(set(plan.zones.values())) == zones
        if release:
            assert before.zones.items() <= plan.zones.items()
            assert all(by_name(before).get(host.name, host) == host for host in plan.hosts)
        else:
            for name in pools:
                spread = Counter(host.zone for host in plan.hosts if host.pool == name)
                assert max(spread.values(), default=0) - min(spread[zone] for zone in plan.zones.values()) <= 1
        before = plan


def test_an_existing_network_gives_the_zones():
    plan = planned(network={"existing": EXISTING})
    assert plan.borrowed.private == dict(zip(ZONES, PRIVATE, strict=False))
    assert {host.zone for host in plan.hosts} == set(ZONES[:2])


@pytest.mark.parametrize("network", [{}, {"existing": EXISTING | {"privateSubnets": PRIVATE[:1]}}])
def test_a_cluster_cannot_leave_its_existing_subnets(network):
    assert list(refusals(state_after(network={"existing": EXISTING}), network=network)) == ["network.existing"]
