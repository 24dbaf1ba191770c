"""What an edit of a live EKS stack leads to."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import boto3
import pytest

from slipway.aws.preflight.additions import Additions
from slipway.errors import SettingError
from slipway.platforms.eks import plan
from slipway.platforms.eks.live import LiveState
from slipway.runtime.state import State
from tests.support.eks import POOL, build, examined, one, shipped, state_of

NEXT = {"kubernetes": {"version": "1.36"}}


@cache
def upgrade():
    with patch.object(plan, "_addon_version", lambda _, name, live, minor: f"{name}-for-{minor}"):
        return build(state_of(shipped()), **NEXT)


def test_an_upgrade_goes_from_the_control_plane_through_the_add_ons_to_an_empty_group():
    built = upgrade()
    group, proxy, roll = one(built, "NodeGroup"), one(built, "Addon", "kube-proxy"), built.command("eks-pools-roll")
    assert one(built, "Cluster").inputs["version"] == group.inputs["version"] == "1.36"
    assert (group.inputs["nodeGroupName"], group.inputs["scalingConfig"]["desiredSize"]) == ("default-2", 0)
    assert all(it.inputs["addonVersion"].endswith("-for-1.36") for it in built.of_type(":Addon"))
    assert one(built, "Cluster") in built.before(proxy)
    assert proxy in built.before(group)
    assert {one(built, "Attachment", "http-default.2"), built.command("eks-ingress")} <= built.before(roll)
    assert roll.step["pools"]["default"]["retired"] == ["default-1"]
    # The old group's template and attachments are left as they are until it has been emptied.
    kinds = (":NodeGroup", ":LaunchTemplate", "attachment:Attachment")
    assert not {it.urn for kind in kinds for it in built.of_type(kind)} & shipped().nodes.keys()


def test_afterwards_the_add_ons_keep_their_versions_and_nothing_is_asked():
    found = examined(state_of(upgrade()), **NEXT)[1]
    assert (found.problems, found.plan.addon_versions["coredns"]) == ([], "coredns-for-1.36")
    assert (found.plan.intent.serial, found.plan.pools["default"].group) == (1, "default-2")


def test_the_next_minor_must_wait_for_the_old_nodes_to_go():
    old = [it for it in state_of(shipped()).resources if it.name == "eks-pool-default"]
    state = State((*state_of(upgrade()).resources, *old))
    (problem,) = examined(state, kubernetes={"version": "1.37"})[1].problems
    assert (problem.severity, "not finished" in problem.message) == ("error", True)
    assert LiveState("eks", state).is_behind("1.36")


@pytest.mark.parametrize("change", [{"machine": "m7g.large"}, {"spot": True}, {"diskGb": 60}])
def test_other_machines_make_a_new_group_and_need_quota_for_one(change):
    state = state_of(shipped())
    config, found = examined(state, pools={"default": POOL | change})
    pool, new = found.plan.pools["default"], Additions.of(config, found.plan.aws, state)
    assert (pool.key, pool.size, len(new.hosts)) == ("default.2", 0, 1)
    assert any("TerminateInstanceInAutoScalingGroup" in it.creating for it in new.actions)


def listing(*builds):
    """The first is the default."""
    versions = [
        {"addonVersion": it, "compatibilities": [{"clusterVersion": "1.36", "defaultVersion": it == builds[0]}]}
        for it in builds
    ]
    eks = boto3.client("eks", "us-west-2", aws_access_key_id="a", aws_secret_access_key="b")
    answer = SimpleNamespace(status_code=200), {"addons": [{"addonVersions": versions}]}
    eks.meta.events.register("before-call.eks.*", lambda **_: answer)
    return SimpleNamespace(eks=eks)


@pytest.mark.parametrize(("live", "chosen"), [("v1.8.0", "v1.9.0"), ("v1.10.0", "v1.10.0"), ("v1.12.0", "v1.9.0")])
def test_an_add_on_takes_the_default_unless_it_has_a_later_version_that_fits(live, chosen):
    resources = state_of(shipped()).resources
    state = State(tuple(replace(it, outputs={"addonVersion": live}) if "Addon" in it.type else it for it in resources))
    api = listing("v1.9.0", "v1.8.0", "v1.10.0", "v1.11.0")
    assert set(plan.addon_versions(api, LiveState("eks", state), "1.36").values()) == {chosen}


def test_an_add_on_with_no_version_for_the_minor_refuses_the_upgrade():
    with pytest.raises(SettingError, match="no version of the add-on"):
        plan.addon_versions(listing(), LiveState("eks", state_of(shipped())), "1.36")
