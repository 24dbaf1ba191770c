"""How OKE changes version, and how its nodes leave."""

import threading

import pytest

from tests.support.localcloud.oci import (
    DOMAIN,
    Refused,
    account,  # noqa: F401
    eventually,
)

OLD, NEW = "v1.33.4", "v1.34.3"
OLD_IMAGE = "8.10-2026.10.28-0-OKE-1.33.4-"


def change(oci, method, path, body=None, **query):
    """Waits for the call's work request."""
    oci.call(method, path, body, **query)
    requests = oci.cloud._tenancy.all("work-request")
    oci.finished(requests[-1].id)


def states(oci, path):
    return [node["lifecycleState"] for node in oci.get(path)["nodes"]]


def pool_with_a_stuck_pod(oci, grace, *, force=False):
    settings = {"evictionGraceDuration": grace, "isForceDeleteAfterGraceDuration": force}
    pool = oci.pool(oci.cluster(), nodeEvictionNodePoolSettings=settings)
    oci.world.clusters[0].pods[pool["nodes"][0]["name"]] = ["shop/db-0"]
    return f"nodePools/{pool['id']}", pool["nodes"][0]["id"]


def test_the_control_plane_goes_first_and_only_forwards(oci):
    cluster = oci.cluster(kubernetesVersion=OLD)
    path, plane, release = f"clusters/{cluster['id']}", oci.world.clusters[0], threading.Event()
    assert (cluster["availableKubernetesUpgrades"], plane.version) == ([NEW], "1.33.4")
    assert oci.get(f"nodePoolOptions/{cluster['id']}")["kubernetesVersions"] == [OLD]
    with pytest.raises(Refused, match="newer than its control plane"):
        oci.pool(cluster, kubernetesVersion=NEW)
    pool = f"nodePools/{oci.pool(cluster, image=OLD_IMAGE)['id']}"

    upgrade, plane.upgrade = plane.upgrade, lambda version: release.wait() and upgrade(version)
    oci.call("PUT", path, {"kubernetesVersion": NEW})
    assert oci.get(path).items() >= {"lifecycleState": "UPDATING", "kubernetesVersion": OLD}.items()
    assert oci.call("POST", f"{path}/kubeconfig/content", {"tokenVersion": "2.0.0"})
    for busy in (path, pool):
        with pytest.raises(Refused, match=r"409 .* is UPDATING"):
            oci.call("PUT", busy, {"name": "other"})
    release.set()
    eventually(lambda: oci.get(path)["lifecycleState"] == "ACTIVE")
    assert (oci.get(path)["availableKubernetesUpgrades"], plane.version) == ([], "1.34.3")
    with pytest.raises(Refused, match="not an available upgrade"):
        oci.call("PUT", path, {"kubernetesVersion": OLD})

    with pytest.raises(Refused, match="not a node image"):
        oci.call("PUT", pool, {"kubernetesVersion": NEW})
    sources = oci.get("nodePoolOptions/all")["sources"]
    image = next(it["imageId"] for it in sources if OLD_IMAGE.replace("33.4", "34.3") in it["sourceName"])
    change(oci, "PUT", pool, {"kubernetesVersion": NEW, "nodeSourceDetails": {"imageId": image}})
    change(oci, "PUT", pool, {"nodeConfigDetails": {"size": 2}})
    assert [node.version for node in plane.nodes] == ["1.33.4", "1.34.3"]


def test_nodes_are_drained_before_they_go_and_stay_listed(oci):
    pool = oci.pool(oci.cluster(), {"size": 3})
    path, (first, second, third), plane = f"nodePools/{pool['id']}", pool["nodes"], oci.world.clusters[0]
    change(oci, "DELETE", f"{path}/node/{first['id']}", isDecrementSize="true")
    assert (oci.get(path)["nodeConfigDetails"]["size"], states(oci, path)) == (2, ["DELETED", "ACTIVE", "ACTIVE"])
    change(oci, "PUT", path, {"nodeConfigDetails": {"size": 1}}, overrideEvictionGraceDuration="PT0M")
    assert (plane.drained, states(oci, path)) == ({first["name"]}, ["DELETED", "ACTIVE", "DELETED"])
    elsewhere = [{"availabilityDomain": DOMAIN.replace("AD-1", "AD-2"), "subnetId": third["subnetId"]}]
    change(oci, "PUT", path, {"nodeConfigDetails": {"placementConfigs": elsewhere}})
    assert second["name"] in plane.drained and states(oci, path) == ["DELETED"] * 3 + ["ACTIVE"]


def test_a_node_that_cannot_be_drained_stays_until_the_next_update(oci):
    path, node = pool_with_a_stuck_pod(oci, "PT1S")
    with pytest.raises(Refused, match="cannot evict shop/db-0"):
        change(oci, "DELETE", f"{path}/node/{node}", isDecrementSize="false")
    assert (oci.get(path)["lifecycleState"], states(oci, path)) == ("NEEDS_ATTENTION", ["DELETING"])
    oci.world.clusters[0].pods.clear()
    change(oci, "PUT", path, {"name": "again"})
    assert states(oci, path) == ["DELETED", "ACTIVE"]


def test_only_force_deletes_a_pool_that_cannot_be_drained(oci):
    path, _ = pool_with_a_stuck_pod(oci, "PT1S")
    with pytest.raises(Refused, match="cannot evict"):
        change(oci, "DELETE", path)
    change(oci, "DELETE", path, isForceDeletionAfterOverrideGraceDuration="true")
    assert oci.get(path)["lifecycleState"] == "DELETED"
