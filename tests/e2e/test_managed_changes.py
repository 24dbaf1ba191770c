"""OKE and EKS after day one: an upgrade under a client's eyes that is stopped and resumed, then scaling."""

import json

import pytest

from tests.support.e2e import failed_up, with_timeouts
from tools.rehearsal import poller, proofs
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def kubelets(stage):
    found = json.loads(stage.kubectl("get", "nodes", "-o=json").stdout)["items"]
    assert not [it["metadata"]["name"] for it in found if it["spec"].get("unschedulable")]
    return {it["metadata"]["name"]: it["status"]["nodeInfo"]["kubeletVersion"][:5] for it in found}


def assert_no_stale_node(stage, count):
    workers = [it for it in stage.inventory("instance") if it["tags"].get("slipway-role") == "worker"]
    groups = stage.inventory("node-pool") + stage.inventory("node-group")
    assert (len(kubelets(stage)), len(workers), len(groups)) == (count, count, 1)


def set_version(stage, version):
    with stage.editing_config() as config:
        config["slipway:kubernetes"]["version"] = version


def set_count(stage, count):
    with stage.editing_config() as config:
        config["slipway:pools"]["default"]["count"] = count


def comes_up_old(stage):
    stage.before = {}
    set_version(stage, "1.33")
    stage.up("--skip-preview")


def stops_at_an_unhealthy_node(stage):
    old = kubelets(stage)
    assert set(old.values()) == {"v1.33"}
    set_version(stage, "1.34")
    with_timeouts(stage, nodes="90s")
    stage.localcloud("fault", "node-not-ready")
    said, now = failed_up(stage), kubelets(stage)
    (new,) = now.keys() - old.keys()
    assert f"the node {new} is not Ready" in said
    assert old.items() < now.items()
    stage.localcloud("fault", "--clear")
    with_timeouts(stage)


def finishes_the_upgrade(stage):
    set_version(stage, "1.34")
    stage.up("--skip-preview")
    assert set(kubelets(stage).values()) == {"v1.34"}
    versions = json.loads(stage.on_admin("kubectl", "version", "--output=json").stdout)
    assert {versions[side]["gitVersion"][:5] for side in ("clientVersion", "serverVersion")} == {"v1.34"}
    assert_no_stale_node(stage, 2)


def upgrades_without_an_outage(stage):
    with poller.polling(stage) as tallies:
        stops_at_an_unhealthy_node(stage)
        finishes_the_upgrade(stage)
    poller.assert_no_outage(tallies)
    proofs.nothing_changes(stage)


def scales_to_four_and_to_one(stage):
    with poller.polling(stage) as tallies:
        for count in (4, 1):
            set_count(stage, count)
            stage.up("--skip-preview")
            assert_no_stale_node(stage, count)
    poller.assert_no_outage(tallies)
    proofs.nothing_changes(stage)


def keeps_a_node_that_a_budget_holds(stage):
    """Taking the change back afterwards finds the old group again, and removes the spare node."""
    old, patch = kubelets(stage), '--patch={"spec": {"maxUnavailable": 0}}'
    stage.kubectl("patch", "poddisruptionbudget/polled", "--namespace=apps", "--type=merge", patch)
    with_timeouts(stage, drain="20s")
    with stage.editing_config() as config:
        config["slipway:pools"]["default"]["diskGb"] = 60
    assert "is held by" in failed_up(stage)
    assert old.items() < kubelets(stage).items()
    with_timeouts(stage)
    with stage.editing_config() as config:
        del config["slipway:pools"]["default"]["diskGb"]
    stage.up("--skip-preview")
    assert kubelets(stage) == old
    assert_no_stale_node(stage, len(old))


def goes_down_despite_the_budget(stage):
    stage.destroy("--skip-preview")
    proofs.nothing_is_left(stage)


@pytest.mark.parametrize("stack", ["dev", "eks"])
def test_an_upgrade_and_then_scaling(stack):
    with staged(stack) as stage:
        comes_up_old(stage)
        upgrades_without_an_outage(stage)
        scales_to_four_and_to_one(stage)
        keeps_a_node_that_a_budget_holds(stage)
        goes_down_despite_the_budget(stage)
