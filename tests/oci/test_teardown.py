"""OKE's teardown steps, through the real SDK, against the emulated OCI."""

import pytest

from localcloud.kube.provisioner import Order
from localcloud.oci.tenancy import COMPARTMENT_ID, TENANCY_ID
from slipway.errors import SlipwayError
from slipway.oci import teardown, untracked
from slipway.oci.cluster_owned import DRIVER
from slipway.oci.credentials import OciSettings
from slipway.oci.ownership import TeardownScope, Workloads
from slipway.runtime.report import SILENT, Report
from tests.support.localcloud.oci import DOMAIN, HOME, eventually
from tests.support.oci_sdk import (
    account,  # noqa: F401
    wired,  # noqa: F401
)
from tests.support.teardown import ADMIN, Kube

NLB = {"oci.oraclecloud.com/load-balancer-type": "nlb"}
OWN_TAGS = {"oci.oraclecloud.com/initial-freeform-tags-override": '{"team": "web"}'}


class Stack:
    """What Pulumi would have made, in a VCN of its own or in another stack's."""

    def __init__(self, cloud, name="dev", host=None):
        self.cloud, self.name, self.shared = cloud, name, host is not None
        self.tags = {"slipway-cluster": name}
        self.vcn = host.vcn if host else self.make("vcns", cidrBlocks=["10.0.0.0/16"])
        self.subnet = host.subnet if host else self.make("subnets", vcnId=self.vcn["id"], cidrBlock="10.0.1.0/24")
        self.group = self.make("networkSecurityGroups", vcnId=self.vcn["id"])
        initial = {"freeformTags": self.tags | {"slipway-stack": self.group["id"]}}
        self.cluster = self.make(
            "clusters",
            name=name,
            vcnId=self.vcn["id"],
            kubernetesVersion="v1.34.3",
            endpointConfig={"subnetId": self.subnet["id"], "nsgIds": [self.group["id"]]},
            options={
                "serviceLbSubnetIds": [self.subnet["id"]],
                "serviceLbConfig": initial,
                "persistentVolumeConfig": initial,
            },
        )
        self.controllers = cloud.world.clusters[-1].options

    def make(self, path, **fields):
        return self.cloud.create(path, freeformTags=self.tags, **fields)

    def footprint(self, profile=None, **changes):
        fields = {
            "settings": OciSettings(region=HOME, config_file_profile=profile),
            "cluster": self.name,
            "tenancy_id": TENANCY_ID,
            "compartment_id": COMPARTMENT_ID,
            "subnet_ids": [self.subnet["id"]],
            "seconds": 900,
            "shared_subnets": self.shared,
            "vcn_id": self.vcn["id"],
            "group_ids": [self.group["id"]],
            "mark": self.group["id"],
        }
        return TeardownScope(**fields | changes)

    def service(self, uid, annotations=()):
        managed = {
            "oci.oraclecloud.com/security-rule-management-mode": "NSG",
            "oci.oraclecloud.com/oci-backend-network-security-group": self.group["id"],
        }
        metadata = {"namespace": "apps", "name": "web", "uid": uid, "annotations": managed | dict(annotations)}
        self.controllers.balancers.ensure(
            {"metadata": metadata, "spec": {"ports": [{"port": 80, "nodePort": 30080}]}}, []
        )

    def volume(self, name, node=None, **parameters):
        driver = self.controllers.storage.provider
        made = driver.create(Order(f"csi-{name}", 1, {}, parameters, None))
        if node:
            driver.attach(made.id, {"metadata": {"name": node["vnic"]["privateIp"]}})
        return made.id

    def instance(self, name, groups=(), **tags):
        vnic = {"subnetId": self.subnet["id"], "nsgIds": [group["id"] for group in groups]}
        return self.cloud.instance(vnic, displayName=name, freeformTags=tags)

    def node(self):
        return self.instance("node", [self.group], **self.tags, **{"slipway-role": "worker"})

    def rules(self):
        return self.cloud.get(f"networkSecurityGroups/{self.group['id']}/securityRules")

    def clean_up(self):
        said = []
        teardown.clean_up_workloads(Workloads(footprint=self.footprint(), admin=ADMIN), Report(said.append))
        return "\n".join(said)

    def sweep(self, **changes):
        said = []
        teardown.sweep(self.footprint(**changes), Report(said.append))
        return "\n".join(said)

    def delete_cluster(self):
        self.cloud.finished(self.cloud.delete("clusters", self.cluster))


@pytest.fixture
def kube(cloud, monkeypatch, tmp_path):
    """Its clock moves only once the cloud has finished what it was doing."""
    kube = Kube(monkeypatch, tmp_path)

    def settled():
        return not any(item.get("state") in ("DELETING", "TERMINATING") for item in cloud.cloud.inventory())

    kube.controllers.append(lambda: eventually(settled))
    return kube


@pytest.fixture
def dev(cloud, kube):
    return Stack(cloud)


def ids(cloud):
    return {item["id"] for item in cloud.cloud.inventory()}


@pytest.mark.parametrize(("name", "same_vcn"), [("dev-2", True), ("dev-2", False), ("dev", False), ("dev", True)])
def test_the_sweep_takes_balancers_groups_and_rules_and_leaves_a_neighbour_whole(cloud, kube, name, same_vcn):
    other = Stack(cloud, name)
    other.service("theirs")
    other.service("their-nlb", NLB)
    other.service("their-own-tags", OWN_TAGS)
    their_volume, _ = other.volume("theirs"), other.node()
    dev = Stack(cloud, host=other if same_vcn else None)
    before, their_rules = ids(cloud) - {dev.cluster["id"]}, other.rules()
    for uid, annotations in (("classic", {}), ("network", NLB), ("own-tags", OWN_TAGS)):
        dev.service(uid, annotations)
    kept = dev.volume("ours")
    assert len(dev.rules()) == 3
    dev.delete_cluster()

    said = dev.sweep()
    assert ids(cloud) == before | {kept}
    assert (dev.rules(), other.rules()) == ([], their_rules)
    assert f"oci bv volume delete --volume-id {kept} --region {HOME}" in said
    assert their_volume not in said


def test_a_state_from_before_the_stack_tag_sweeps_by_name_and_subnet(cloud, dev):
    namesake = Stack(cloud)
    namesake.service("theirs")
    dev.service("ours", {"oci.oraclecloud.com/security-rule-management-mode": "None"})
    dev.delete_cluster()
    dev.sweep(vcn_id="", group_ids=[], mark="")
    assert [it["displayName"] for it in cloud.list("loadBalancers")] == ["theirs"]


def test_a_delete_volume_is_detached_and_deleted_when_the_driver_is_dead(cloud, kube, dev):
    node = dev.node()
    scratch = dev.volume("scratch", node, **OWN_TAGS)
    precious = dev.volume("precious", node)
    kube.add_claim("scratch", DRIVER, scratch, "Delete")
    kube.add_claim("precious", DRIVER, precious, "Retain")
    assert f"Kept the volume csi-precious ({precious}): its reclaim policy is Retain" in dev.clean_up()
    assert ids(cloud) & {scratch, precious} == {precious}
    assert [it["volumeId"] for it in cloud.list("volumeAttachments")] == [precious]


def test_the_sweep_ends_a_cluster_and_a_host_that_state_never_knew(cloud, dev):
    node = dev.node()
    dev.sweep()
    assert not ids(cloud) & {node["id"], dev.cluster["id"]}


def mount_target(stack):
    body = {"compartmentId": COMPARTMENT_ID, "availabilityDomain": DOMAIN, "subnetId": stack.subnet["id"]}
    host = f"filestorage.{HOME}.oci.oraclecloud.com"
    return stack.cloud.send(stack.cloud.signed("POST", host, "/20171215/mountTargets", body))


def zone_in_its_view(stack):
    cloud, view = stack.cloud, stack.make("views")
    resolver = eventually(lambda: cloud.get(f"vcns/{stack.vcn['id']}/dnsResolverAssociation")["dnsResolverId"])
    cloud.call("PUT", f"resolvers/{resolver}", {"attachedViews": [{"viewId": view["id"]}]})
    private = {"zoneType": "PRIMARY", "scope": "PRIVATE", "viewId": view["id"]}
    stack.make("zones", name="dev.internal", **private)
    return cloud.create("zones", name="corp.test", **private)


def neighbours_balancer(stack):
    Stack(stack.cloud, "dev-2", host=stack).service("theirs")
    return stack.cloud.list("loadBalancers")[0]


FOREIGN = {
    "instance": lambda stack: stack.instance("database"),
    "subnet": lambda stack: stack.cloud.create("subnets", vcnId=stack.vcn["id"], cidrBlock="10.0.9.0/24"),
    "network security group": lambda stack: stack.cloud.create("networkSecurityGroups", vcnId=stack.vcn["id"]),
    "mount target": mount_target,
    "DNS zone": zone_in_its_view,
    "load balancer": neighbours_balancer,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_resource_is_named_while_the_cluster_still_lives(cloud, kube, dev, kind):
    node, foreign = dev.node(), FOREIGN[kind](dev)
    before = ids(cloud)
    with pytest.raises(SlipwayError, match=rf"(?s){kind} \S+ \({foreign['id']}\).*-id {foreign['id']}") as failure:
        dev.clean_up()
    assert not any(
        own in str(failure.value) for own in (node["id"], dev.cluster["id"], dev.group["id"], "dev.internal")
    )
    assert ids(cloud) == before
    assert kube.time < 60


def test_a_vnic_of_another_compartment_is_named_and_the_sweep_resumes_without_it(cloud, dev):
    dev.delete_cluster()
    body = {
        "compartmentId": TENANCY_ID,
        "availabilityDomain": DOMAIN,
        "subnetId": dev.subnet["id"],
        "displayName": "nfs",
    }
    host = f"filestorage.{HOME}.oci.oraclecloud.com"
    made = cloud.send(cloud.signed("POST", host, "/20171215/mountTargets", body))
    with pytest.raises(SlipwayError, match=r"VNIC nfs at 10\.0\.1\."):
        dev.sweep()
    cloud.send(cloud.signed("DELETE", host, f"/20171215/mountTargets/{made['id']}"))
    dev.sweep()


def test_in_borrowed_subnets_only_what_holds_the_stacks_groups_blocks_the_sweep(cloud, dev):
    guest = Stack(cloud, "guest", host=dev)
    guest.delete_cluster()
    guest.instance("bystander")
    guest.sweep()
    guest.instance("squatter", [guest.group])
    with pytest.raises(SlipwayError, match=r"its own: instance squatter \([^,]*\)\n"):
        guest.sweep()


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ("other-account", f"but the stack was built in {TENANCY_ID}"),
        ("read-only", "may read but not delete the stack's resources in the compartment"),
        ("no-iam", "may read but not delete the stack's resources in the tenancy's dynamic groups"),
    ],
)
def test_credentials_that_would_get_404s_stop_every_step(cloud, kube, dev, profile, words):
    rule = f"instance.compartment.id = '{COMPARTMENT_ID}'"
    dev.make("dynamicGroups", compartmentId=TENANCY_ID, name="dev", description="-", matchingRule=rule)
    kube.add_service("web")
    teardown.guard(dev.footprint(own_identity=True), SILENT)
    footprint = dev.footprint(profile, own_identity=True)
    for step, payload in (
        (teardown.guard, footprint),
        (teardown.clean_up_workloads, Workloads(footprint=footprint, admin=ADMIN)),
        (teardown.sweep, footprint),
    ):
        with pytest.raises(SlipwayError, match=words):
            step(payload, SILENT)
    assert kube.commands == []


def test_credentials_that_cannot_see_the_compartment_stop_the_guard(cloud, dev):
    cloud.world.faults.inject("oci-deny", {"types": "network-security-groups"})
    with pytest.raises(SlipwayError, match="cannot see the stack's resources"):
        teardown.guard(dev.footprint(), SILENT)


def test_the_guard_works_when_only_the_vcn_is_left(cloud, dev):
    dev.delete_cluster()
    cloud.delete("networkSecurityGroups", dev.group)
    with pytest.raises(SlipwayError, match="may read but not delete"):
        teardown.guard(dev.footprint("read-only"), SILENT)


def test_untracked_resources_are_what_pulumi_makes_and_not_what_the_cluster_does(cloud, dev):
    Stack(cloud, "dev-2")
    bastion = dev.instance("bastion", **dev.tags, **{"slipway-role": "bastion"})
    dev.service("web")
    dev.volume("data", dev.node())
    found = untracked.tagged(dev.footprint().settings, "dev", COMPARTMENT_ID)
    assert [it.id for it in found] == [it["id"] for it in (dev.cluster, bastion, dev.subnet, dev.group, dev.vcn)]
    assert found[1].remove == f"oci compute instance terminate --instance-id {bastion['id']} --region {HOME}"
