"""The workload clean-up and the sweep, against a cluster and a cloud in memory."""

from functools import partial

import pytest

from slipway import teardown
from slipway.errors import CloudError
from slipway.gates.wait import GateFailed
from slipway.runtime.report import Report
from slipway.ssh import LockedOut
from slipway.teardown import Inventory, Storage, Untracked
from tests.support.teardown import ADMIN, BALANCER_FINALIZER, Kube

DRIVER = "block.example.com"


class Cloud:
    """`balancers` and `volumes` say whether each carries the cluster's tags."""

    def __init__(self, kube):
        self.kube, self.balancers, self.volumes, self.foreign = kube, {}, {}, []
        self.deleted, self.said, self.marks, self.failures = [], [], [], []
        storage = Storage(DRIVER, self._volumes, lambda marks: self.marks.append((marks, list(kube.deleted))))
        self.inventory = Inventory(
            "Cloud", self._present, str.endswith, "Look", 900, self._foreign, storage, "network-12345678"
        )

    def clean_up(self):
        teardown.clean_up_workloads(self.inventory, ADMIN, Report(self.said.append))
        return "\n".join(self.said)

    def sweep(self):
        self.said.clear()
        teardown.sweep(self.inventory, Report(self.said.append))
        return "\n".join(self.said)

    def release(self, kind, name, held, id, after=0):
        """A controller that removes `id` once the object is gone and the time has come."""

        def controller():
            if name not in self.kube.names(kind) and self.kube.time >= after:
                held.pop(id, None)

        self.kube.controllers.append(controller)

    def _present(self):
        if self.failures:
            raise self.failures.pop()
        return [self._untracked(self.balancers, id) for id in self.balancers]

    def _volumes(self, ids):
        return [self._untracked(self.volumes, id) for id, tagged in self.volumes.items() if tagged or id in ids]

    def _foreign(self):
        return [Untracked(id, "db", False, None, kind="instance", remove=f"terminate {id}") for id in self.foreign]

    def _untracked(self, held, id):
        return Untracked(id, id, held[id], partial(self._delete, held, id), remove=f"remove {id}")

    def _delete(self, held, id):
        self.deleted.append(id)
        del held[id]


@pytest.fixture
def kube(monkeypatch, tmp_path):
    return Kube(monkeypatch, tmp_path)


@pytest.fixture
def cloud(kube):
    return Cloud(kube)


def test_the_cloud_confirms_that_three_balancers_are_gone_though_one_is_slow(kube, cloud):
    cloud.balancers = {"uid-a": True, "uid-b": False, "uid-slow": True, "orphan": True, "foreign": False}
    for name, after in (("a", 0), ("b", 0), ("slow", 100)):
        kube.add_service(name)
        cloud.release("Service", name, cloud.balancers, f"uid-{name}", after)
    kube.add("Service", "inner", {"type": "ClusterIP"})
    kube.add("Ingress", "web")
    assert "Going on" not in cloud.clean_up()
    assert (cloud.deleted, list(cloud.balancers)) == (["orphan"], ["foreign"])
    assert (kube.names("Service"), kube.names("Ingress")) == (["inner"], [])


def test_no_disruption_budget_is_left_to_hold_up_a_pools_deletion(kube, cloud):
    kube.add("PodDisruptionBudget", "web", {"minAvailable": 2})
    cloud.clean_up()
    assert kube.names("PodDisruptionBudget") == []


def test_a_delete_volume_goes_with_its_pod_and_a_retain_volume_is_listed(kube, cloud, tmp_path):
    cloud.volumes = {"vol-scratch": False, "vol-precious": True}
    kube.add_claim("scratch", DRIVER, "vol-scratch", "Delete")
    kube.add_claim("precious", DRIVER, "vol-precious", "Retain")
    cloud.release("Pod", "uses-scratch", cloud.volumes, "vol-scratch", after=20)
    cloud.clean_up()
    assert (cloud.deleted, list(cloud.volumes), kube.deleted) == ([], ["vol-precious"], ["scratch", "uses-scratch"])
    assert cloud.marks == [({"vol-scratch": True, "vol-precious": False}, [])]

    *_, kept, last = cloud.sweep().splitlines()
    assert "its reclaim policy is Retain (claim apps/precious). To delete it: remove vol-precious" in kept
    assert (tmp_path / last.rpartition(" ")[2]).read_text() == f"{kept}\n"


def test_a_disk_that_the_cluster_did_not_make_or_that_is_also_retained_is_kept(kube, cloud):
    cloud.volumes = {"imported": False, "shared": True}
    kube.add_claim("imported", DRIVER, "imported", "Delete", provisioned=False)
    kube.add_claim("first", DRIVER, "shared", "Retain")
    kube.add_claim("second", DRIVER, "shared", "Delete")
    assert "the cluster did not make it" in cloud.clean_up()
    assert cloud.deleted == kube.deleted == []


def test_volumes_of_other_drivers_are_awaited_in_the_cluster_or_listed(kube, cloud):
    kube.add_claim("files", "nfs.example.com", "share-1", "Delete")
    kube.add_claim("archive", "nfs.example.com", "share-2", "Retain")
    said = cloud.clean_up()
    assert "Kept the volume share-2 of nfs.example.com: its reclaim policy is Retain" in said
    assert "PersistentVolume pv-files had not gone" in said


@pytest.mark.parametrize("nested", [{"persistentVolumeClaim": {"claimName": "job-data"}}, {"ephemeral": {}}])
def test_an_unbound_claim_goes_with_only_the_pods_that_hold_it(kube, cloud, nested):
    kube.add("PersistentVolumeClaim", "job-data")
    kube.add("Pod", "job", {"nodeName": "node", "volumes": [{"name": "data", **nested}]})
    kube.add("Pod", "elsewhere", {"nodeName": "node", "volumes": [{"name": "data", **nested}]}, namespace="other")
    cloud.clean_up()
    assert kube.names("Pod") == ["elsewhere"]


def test_the_fence_is_up_before_anything_is_deleted(kube, cloud):
    kube.add_service("web")
    cloud.clean_up()
    assert [words[0] for words in kube.commands if words[0] != "get"] == ["apply", "delete"]
    assert kube.names("ValidatingAdmissionPolicyBinding") == ["slipway-destroy"]


def test_a_service_that_comes_back_where_no_fence_can_be_put_up_is_deleted_again(kube, cloud):
    kube.refuse = lambda words, _: "no matches for kind" if words[0] == "apply" else ""
    kube.add_service("web")
    kube.controllers.append(lambda: kube.deleted == ["web"] and kube.add_service("again"))
    assert "Going on" not in cloud.clean_up()
    assert kube.deleted == ["web", "again"]


def test_a_pod_on_a_dead_node_is_forced_away_and_the_cloud_deletes_its_volume(kube, cloud):
    cloud.volumes = {"vol": True}
    kube.add_claim("data", DRIVER, "vol", "Delete")["spec"]["nodeName"] = "dead"
    claim = next(item for item in kube.items if item["kind"] == "PersistentVolumeClaim")
    claim["metadata"]["finalizers"] = ["kubernetes.io/pvc-protection"]
    cloud.clean_up()
    assert (kube.names("Pod"), cloud.deleted) == ([], ["vol"])


@pytest.mark.parametrize(("verb", "finalizers"), [("delete", []), ("annotate", [BALANCER_FINALIZER])])
def test_only_a_webhook_that_does_not_answer_is_removed(kube, cloud, verb, finalizers):
    kind = "ValidatingWebhookConfiguration"
    for name in ("dead", "alive"):
        kube.add(kind, name, namespace=None)["webhooks"] = [{"name": f"{name}.example.com"}]
    kube.add_service("web", finalizers=finalizers)

    def webhook(words, manifests):
        asked = words[0] == verb and manifests[0]["kind"] == "Service" and "dead" in kube.names(kind)
        return 'Internal error occurred: failed calling webhook "dead.example.com": no endpoints' if asked else ""

    kube.refuse = webhook
    assert "without the cluster" not in cloud.clean_up()
    assert kube.names(kind) == ["alive"]
    assert "web" in kube.deleted


def test_a_controller_that_does_nothing_is_given_its_time_and_no_more(kube, cloud):
    cloud.balancers = {"uid-web": False}
    kube.add_service("web", finalizers=[BALANCER_FINALIZER])
    assert "Going on through Cloud's API: after 180s, Service apps/web had not gone." in cloud.clean_up()
    assert cloud.deleted == ["uid-web"]


def test_a_cluster_that_is_silent_for_a_moment_is_waited_for(kube, cloud):
    kube.dead = True
    kube.add_service("web")
    kube.controllers.append(lambda: setattr(kube, "dead", kube.time < 20))
    assert "Going on" not in cloud.clean_up()
    assert kube.deleted == ["web"]


def test_without_the_cluster_it_says_why_deletes_tagged_balancers_and_keeps_every_volume(kube, cloud):
    kube.dead = True
    cloud.balancers, cloud.volumes = {"tagged": True, "untagged": False}, {"vol": True}
    cloud.clean_up()
    assert cloud.deleted == ["tagged"]
    assert kube.time < 60

    del cloud.balancers["untagged"]
    said = cloud.sweep()
    assert "Going on without the cluster, through Cloud's API alone: bastion (192.0.2.1) does not answer" in said
    assert "did not say that its reclaim policy is Delete. To delete it: remove vol" in said
    assert cloud.volumes == {"vol": True}


def test_an_operator_whose_address_has_changed_is_stopped_and_not_left_with_volumes(kube, cloud, monkeypatch):
    def locked_out(*_):
        raise LockedOut("port", "bastion admits SSH from elsewhere", "Run `pulumi up`.")

    monkeypatch.setattr("slipway.teardown.cluster.survey", locked_out)
    with pytest.raises(GateFailed, match="admits SSH from elsewhere"):
        cloud.clean_up()
    assert kube.time == 0


def test_a_policy_that_was_seen_counts_after_the_cluster_dies(kube, cloud):
    cloud.volumes = {"vol": True}
    kube.add_claim("data", DRIVER, "vol", "Delete")
    kube.controllers.append(lambda: setattr(kube, "dead", True))
    assert "Going on without the cluster" in cloud.clean_up()
    assert cloud.deleted == ["vol"]


@pytest.mark.parametrize("step", [Cloud.clean_up, Cloud.sweep])
def test_a_foreign_resource_is_named_within_a_minute_and_the_step_resumes_without_it(kube, cloud, step):
    cloud.foreign = ["i-1"]
    with pytest.raises(GateFailed, match=r"(?s)not provably its own.*instance db \(i-1\).*terminate i-1"):
        step(cloud)
    assert kube.time < 60
    cloud.foreign = []
    step(cloud)


def test_a_slow_balancer_does_not_delay_naming_a_foreign_resource(kube, cloud):
    cloud.balancers, cloud.foreign = {"uid-slow": True}, ["i-1"]
    kube.add_service("slow", finalizers=[BALANCER_FINALIZER])
    with pytest.raises(GateFailed, match="i-1"):
        cloud.clean_up()
    assert kube.time < 60


def test_what_an_ingress_made_is_not_taken_for_foreign_while_it_is_being_deleted(kube, cloud):
    cloud.foreign = ["made-for-ingress"]
    ingress = kube.add("Ingress", "web", finalizers=["ingress.example.com"])

    def controller():
        if kube.time > 90 and cloud.foreign:
            cloud.foreign.clear()
            kube.items.remove(ingress)

    kube.controllers.append(controller)
    assert "not provably" not in cloud.clean_up()


@pytest.mark.parametrize("step", [Cloud.clean_up, Cloud.sweep])
def test_throttling_is_ridden_out_and_a_lasting_404_is_no_proof(cloud, step):
    cloud.balancers = {"tagged": True}
    cloud.failures = [CloudError("404", "Get access.", transient=False, missing=True)] * 100
    with pytest.raises(GateFailed, match="404"):
        step(cloud)
    cloud.failures = [CloudError("429", "Wait.", transient=True, missing=False)] * 40
    step(cloud)
    assert cloud.deleted == ["tagged"]


def test_a_destroy_with_nothing_to_tell_names_no_file(cloud):
    cloud.clean_up()
    assert "saved in" not in cloud.sweep()
