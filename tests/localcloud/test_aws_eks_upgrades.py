"""How EKS changes version, and how its nodes leave."""

from localcloud.aws.eks import life
from tests.support.localcloud.aws import refused
from tests.support.localcloud.eks import NAME, POOL, eks, instances
from tests.support.localcloud.oci import eventually

__all__ = ["eks"]


def outcome(eks, answer):
    def describe():
        return eks.api.describe_update(name=NAME, updateId=answer["update"]["id"])["update"]

    eventually(lambda: describe()["status"] != "InProgress")
    return [error["errorCode"] for error in describe()["errors"]]


def node_versions(eks):
    return [node["boot"].version for node in eks.plane.items("")]


def proxies(eks, version):
    (addon,) = eks.api.describe_addon_versions(addonName="kube-proxy", kubernetesVersion=version)["addons"]
    return {it["addonVersion"]: it["compatibilities"][0]["defaultVersion"] for it in addon["addonVersions"]}


def test_the_control_plane_goes_first_and_a_failed_roll_leaves_the_old_nodes(eks, monkeypatch):
    eks.cluster(version="1.33")
    eks.group(scalingConfig={"minSize": 1, "maxSize": 2, "desiredSize": 1})
    assert (proxies(eks, "1.33")["v1.33.4-eksbuild.1"], proxies(eks, "1.34")["v1.33.4-eksbuild.1"]) == (True, False)
    with refused("version specified is not supported"):
        eks.addon("kube-proxy", addonVersion="v1.34.3-eksbuild.1")
    with refused("equal to Cluster's version 1.33"):
        eks.api.update_nodegroup_version(**POOL, version="1.34")
    assert outcome(eks, eks.api.update_cluster_version(name=NAME, version="1.34")) == []
    assert (eks.plane.version, node_versions(eks)) == ("1.34.3", ["1.33.4"])
    with refused("from 1.34 to 1.33"):
        eks.api.update_cluster_version(name=NAME, version="1.33")
    (old,) = eks.plane.nodes

    # Time for the next update to arrive between two looks at the group.
    monkeypatch.setattr(life, "POLL_SECONDS", 0.3)
    eks.faults.inject("eks-nodes-fail", {"seconds": "0.1"})
    assert outcome(eks, eks.api.update_nodegroup_version(**POOL)) == ["NodeCreationFailure"]
    assert old not in eks.plane.drained
    eks.faults.clear()
    eks.faults.inject("eks-impatient", {"seconds": "0.1"})
    eks.plane.pods[old] = ["shop/db-0"]
    assert outcome(eks, eks.api.update_nodegroup_version(**POOL)) == ["PodEvictionFailure"]
    monkeypatch.setattr(life, "POLL_SECONDS", 0.02)
    eventually(lambda: list(eks.plane.nodes) == [old])
    assert eks.plane.objects[f"/api/v1/nodes/{old}"]["spec"] == {"unschedulable": False}
    assert eks.group_is("ACTIVE")["version"] == "1.33"

    assert outcome(eks, eks.api.update_nodegroup_version(**POOL, force=True)) == []
    eventually(lambda: node_versions(eks) == ["1.34.3"])
    assert eks.group_is("ACTIVE")["version"] == "1.34"


def test_scaling_in_takes_the_oldest_and_no_budget_stops_it(eks):
    eks.cluster()
    eks.group(subnets=eks.aws.subnets[:1], scalingConfig={"minSize": 1, "maxSize": 3, "desiredSize": 3})
    oldest, second, newest = instances(eks).values()
    eks.plane.pods[oldest["PrivateDnsName"]] = ["shop/db-0"]
    eks.faults.inject("eks-impatient", {"seconds": "0.1"})
    assert outcome(eks, eks.api.update_nodegroup_config(**POOL, scalingConfig={"desiredSize": 2})) == []
    eventually(lambda: oldest["InstanceId"] not in instances(eks))

    terminate = eks.aws.client("autoscaling").terminate_instance_in_auto_scaling_group
    terminate(InstanceId=newest["InstanceId"], ShouldDecrementDesiredCapacity=True)
    with refused("min size constraint"):
        terminate(InstanceId=second["InstanceId"], ShouldDecrementDesiredCapacity=True)
    eventually(lambda: list(eks.plane.nodes) == [second["PrivateDnsName"]])
    assert eks.plane.drained == {oldest["PrivateDnsName"], newest["PrivateDnsName"]}
    terminate(InstanceId=second["InstanceId"], ShouldDecrementDesiredCapacity=False)
    eventually(lambda: second["InstanceId"] not in instances(eks))
    assert len(instances(eks)) == eks.group_is("ACTIVE")["scalingConfig"]["desiredSize"] == 1
