"""The volume provisioner against an API held in memory, over OCI's block volumes."""

import copy

import pytest

from localcloud.kube.provisioner import PROVISIONER_FINALIZER, Provisioner, gibibytes
from localcloud.oci.csi import DRIVER
from tests.support.localcloud.oci import (
    Refused,
    account,  # noqa: F401
)

DUE = {"volume.kubernetes.io/storage-provisioner": DRIVER}


class Objects:
    """Keyed by plural and name, whatever the group and the namespace."""

    def __init__(self):
        self.held, self.events = {}, []

    def put(self, plural, name, metadata=(), **fields):
        metadata = {"name": name, "uid": name, "resourceVersion": "1", **dict(metadata)}
        return self.held.setdefault((plural, name), {"metadata": metadata, "status": {}, **fields})

    def items(self, path):
        return [copy.deepcopy(it) for (plural, _), it in self.held.items() if path.endswith(f"/{plural}")]

    def get(self, path):
        return self.held.get(tuple(path.removesuffix("/status").split("/")[-2:]))

    def create(self, path, body):
        if path.endswith("/events"):
            return self.events.append(body["message"])
        return self.put(path.rpartition("/")[2], body["metadata"]["name"], **body)

    def patch(self, path, body):
        for part, change in body.items():
            self.get(path)[part].update(change)

    def delete(self, path):
        del self.held[tuple(path.split("/")[-2:])]


@pytest.fixture
def kube(oci):
    oci.cluster(options={"persistentVolumeConfig": {"freeformTags": {"cluster": "main"}}})
    storage, objects = oci.world.clusters[0].options.storage, Objects()
    objects.poll = Provisioner(objects, storage.driver, storage.provider, storage.prefix).poll
    objects.node = objects.put("nodes", oci.instance()["vnic"]["privateIp"])["metadata"]["name"]
    return objects


def claim(kube, policy="Delete", selected=True, **parameters):
    kube.put(
        "storageclasses", "class", volumeBindingMode="WaitForFirstConsumer", reclaimPolicy=policy, parameters=parameters
    )
    annotations = DUE | ({"volume.kubernetes.io/selected-node": kube.node} if selected else {})
    spec = {"storageClassName": "class", "accessModes": ["ReadWriteOnce"], "volumeMode": "Filesystem"}
    spec["resources"] = {"requests": {"storage": "1Gi"}}
    kube.put("persistentvolumeclaims", "data", {"namespace": "apps", "annotations": annotations}, spec=spec)
    for _ in range(2):
        kube.poll()
    return kube.held.get(("persistentvolumes", "csi-data"))


def release(kube, volume):
    del kube.held["persistentvolumeclaims", "data"]
    volume["status"]["phase"] = "Released"
    kube.poll()


def test_a_claim_waits_for_its_first_consumer(oci, kube):
    assert claim(kube, selected=False) is None
    assert oci.list("volumes") == []


def test_a_volume_has_the_clusters_tags_and_goes_only_once_it_is_detached(oci, kube):
    volume = claim(kube)
    (made,) = oci.list("volumes")
    assert (made["displayName"], made["sizeInGBs"], made["freeformTags"]) == ("csi-data", 50, {"cluster": "main"})
    assert (volume["spec"]["csi"]["volumeHandle"], volume["metadata"]["finalizers"]) == (
        made["id"],
        [PROVISIONER_FINALIZER],
    )

    spec = {"attacher": DRIVER, "nodeName": kube.node, "source": {"persistentVolumeName": "csi-data"}}
    attachment = kube.put("volumeattachments", "link", spec=spec, status={"attached": False})
    release(kube, volume)
    assert attachment["status"]["attached"]
    with pytest.raises(Refused, match=r"409 .* while attached"):
        oci.delete("volumes", made)

    attachment["metadata"]["deletionTimestamp"] = "now"
    kube.poll()
    assert (attachment["metadata"]["finalizers"], oci.list("volumeAttachments")) == ([], [])
    del kube.held["volumeattachments", "link"]
    kube.poll()
    assert "volume" not in oci.kinds()
    assert kube.items("/persistentvolumes") == []


@pytest.mark.parametrize("policy", ["Retain", "Delete"])
def test_a_volume_that_is_retained_by_its_class_or_by_a_later_edit_stays(oci, kube, policy):
    volume = claim(kube, policy)
    volume["spec"]["persistentVolumeReclaimPolicy"] = "Retain"
    release(kube, volume)
    assert "volume" in oci.kinds()
    assert volume["metadata"]["finalizers"] == []


def test_a_refusal_becomes_one_event(kube):
    assert claim(kube, **{"oci.oraclecloud.com/initial-freeform-tags-override": "not JSON"}) is None
    assert len(kube.events) == 1


@pytest.mark.parametrize(("quantity", "size"), [("1Gi", 1), ("1025Mi", 2), ("2Ti", 2048), ("100G", 94), ("1e9", 1)])
def test_sizes_round_up(quantity, size):
    assert gibibytes(quantity) == size
