"""The calls of a roll and an upgrade, against the emulated EKS."""

from types import SimpleNamespace

from slipway.aws.api import Api
from slipway.aws.credentials import AwsSettings
from slipway.platforms.eks import plan
from slipway.platforms.eks.node_groups import NodeGroup
from slipway.platforms.eks.reference import ClusterRef
from tests.support.localcloud.aws import REGION
from tests.support.localcloud.eks import NAME, eks
from tests.support.localcloud.oci import eventually

__all__ = ["eks"]


def cluster(eks, monkeypatch):
    monkeypatch.setattr(Api, "__init__", lambda *_: None)
    monkeypatch.setattr(Api, "client", lambda _, service: eks.aws.client(service))
    return ClusterRef(settings=AwsSettings(region=REGION), name=NAME)


def test_an_empty_group_grows_and_gives_up_the_very_machine_that_is_named(eks, monkeypatch):
    eks.cluster()
    eks.group(scalingConfig={"minSize": 0, "desiredSize": 0, "maxSize": 1})
    group = NodeGroup(cluster(eks, monkeypatch), "pool")
    eventually(lambda: group.resize(2, 2, 2))
    eventually(lambda: len(group.read().machines) == 2)
    staying, leaving = group.read().machines
    eventually(lambda: group.remove(leaving))
    assert (group.read().size, group.read().machines) == (1, [staying])
    assert NodeGroup(cluster(eks, monkeypatch), "deleted").read().size == 0


def test_kube_proxy_gets_a_build_of_the_new_minor(eks, monkeypatch):
    built = SimpleNamespace(is_behind=lambda _: True, addons={"kube-proxy": SimpleNamespace(outputs={})})
    for minor in ("1.33", "1.34"):
        assert plan.addon_versions(cluster(eks, monkeypatch).api, built, minor)["kube-proxy"].startswith(f"v{minor}.")


def test_a_control_plane_that_does_not_come_up_fails_the_update(eks):
    eks.cluster(version="1.33")
    eks.plane.upgrade = lambda version: 1 / 0
    update = eks.api.update_cluster_version(name=NAME, version="1.34")["update"]["id"]
    eventually(lambda: eks.api.describe_update(name=NAME, updateId=update)["update"]["status"] == "Failed")
    assert eks.api.describe_cluster(name=NAME)["cluster"]["version"] == "1.33"
