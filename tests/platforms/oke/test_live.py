"""Changes that a live stack cannot take."""

import pytest

from tests.support.oke import COMPARTMENT, EXISTING, PODS, POOL, PRIVATE, REGION, built, built_with, configured

FLANNEL = {"kubernetes": {"version": "1.34", "cni": "flannel"}}
BORROWED = {"network": {"existing": EXISTING}}
OTHER_SUBNET = "ocid1.subnet.oc1.iad.other"


def refused(before, after, region=REGION, compartment=COMPARTMENT):
    return [error.path for error in built_with(**before).refusals(configured(**after), region, compartment)]


def borrowed(**changes):
    return {"network": {"existing": EXISTING | changes}}


def test_a_new_stack_takes_anything():
    assert not list(built().refusals(configured(**BORROWED), REGION, COMPARTMENT))


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        ({}, {"name": "other"}, "name"),
        ({}, {"network": {"cidr": "10.9.0.0/16"}}, "network.cidr"),
        ({}, FLANNEL, "kubernetes.cni"),
        (FLANNEL, {}, "kubernetes.cni"),
        ({}, {"kubernetes": {"version": "1.36"}}, "kubernetes.version"),
        ({}, {"kubernetes": {"version": "1.34.1"}}, "kubernetes.version"),
        ({}, {"kubernetes": {"version": "1.33"}}, "kubernetes.version"),
        ({}, {"kubernetes": {"version": "1.34", "serviceCidr": "10.97.0.0/16"}}, "kubernetes.serviceCidr"),
        (FLANNEL, {"kubernetes": FLANNEL["kubernetes"] | {"podCidr": "10.245.0.0/16"}}, "kubernetes.podCidr"),
        ({"network": {"cidr": "10.9.0.0/16"}}, BORROWED, "network.existing"),
        (BORROWED, {}, "network.existing"),
        (BORROWED, borrowed(id="ocid1.vcn.oc1.iad.other"), "network.existing.id"),
        (BORROWED, borrowed(publicSubnets=OTHER_SUBNET), "network.existing.publicSubnets"),
        (BORROWED, borrowed(privateSubnets=OTHER_SUBNET, podSubnet=PRIVATE), "network.existing.privateSubnets"),
        (BORROWED, borrowed(podSubnet=PODS), "network.existing.podSubnet"),
    ],
)
def test_a_change_that_would_replace_the_cluster_is_refused(before, after, path):
    assert refused(before, before) == []
    assert refused(before, after) == [path]


@pytest.mark.parametrize("settings", [{}, BORROWED])
def test_a_stack_stays_in_its_region_and_compartment(settings):
    assert refused(settings, settings, region="eu-frankfurt-1") == ["oci:region"]
    assert refused(settings, settings, compartment="ocid1.compartment.oc1..b") == ["account.ociCompartmentId"]


def test_counts_new_pools_and_spelling_out_a_default_are_taken():
    spelled = POOL | {"count": 5, "cpus": 2, "memoryGb": 16, "machine": POOL["machine"].lower()}
    after = {"pools": {"default": spelled, "new": POOL}, "kubernetes": {"version": "1.34.2"}}
    assert refused({}, after) == []
    assert refused(BORROWED, borrowed(podSubnet=PRIVATE)) == []
