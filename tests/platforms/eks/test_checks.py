"""What an EKS stack's config is refused for, offline."""

import pytest

from tests.support.aws import EXISTING, PRIVATE
from tests.support.config import errors, problems
from tests.support.eks import DEVELOPERS, FULL, POOL

OFFICE = {"allowedCidrs": ["198.51.100.0/24"]}
VIEWER = {"arn": DEVELOPERS, "role": "view"}
LINKED = "arn:aws:iam::111122223333:role/aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS"
LONG_KEY = f"{'a' * 40}.example/{'b' * 30}"


def pool(**settings):
    return {"pools": {"default": POOL, "x": POOL | settings}}


def public(*ranges):
    return {"access": {"allowedCidrs": list(ranges), "ingressCidrs": ["198.51.100.0/24"], "publicApi": True}}


def test_a_stack_with_every_setting_passes():
    assert errors("eks", **FULL) == {}
    assert errors("eks", **public(*(f"198.51.100.{n}/32" for n in range(40)))) == {}


@pytest.mark.parametrize(
    ("settings", "path", "words"),
    [
        ({"kubernetes": {"version": "1.35.2"}}, "kubernetes.version", '"1.35"'),
        ({"kubernetes": {"version": "1.35", "serviceCidr": "198.18.0.0/16"}}, "kubernetes.serviceCidr", "private"),
        ({"kubernetes": {"version": "1.35", "serviceCidr": "10.96.0.0/25"}}, "kubernetes.serviceCidr", "/24"),
        ({"network": {"zones": 1}}, "network.zones", "two zones"),
        ({"network": {"zones": ["us-east-1a"]}}, "network.zones", "two zones"),
        (
            {"network": {"existing": EXISTING | {"privateSubnets": PRIVATE[:1]}}},
            "network.existing.privateSubnets",
            "two zones",
        ),
        (public(*(f"198.51.100.{n}/32" for n in range(41))), "access.allowedCidrs", "40 ranges"),
        (public("198.51.100.0/24", "10.1.0.0/16"), "access.allowedCidrs", "10.1.0.0/16"),
        ({"access": OFFICE | {"principals": [VIEWER, VIEWER | {"namespaces": "a"}]}}, "access.principals", "2 times"),
        ({"access": OFFICE | {"principals": [VIEWER | {"arn": LINKED}]}}, "access.principals", "service-linked"),
        ({"pools": None}, "pools", "untainted"),
        ({"pools": {"a": POOL | {"count": 0}, "b": POOL | {"taints": "a:NoSchedule"}}}, "pools", "untainted"),
        (pool(labels={"eks.amazonaws.com/x": "y"}), "pools.x.labels.eks.amazonaws.com/x", "domain"),
        (pool(labels={"node.kubernetes.io/x": "y"}), "pools.x.labels.node.kubernetes.io/x", "domain"),
        (pool(labels={LONG_KEY: "y"}), f"pools.x.labels.{LONG_KEY}", "63"),
        (pool(machine="a1.large"), "pools.x.machine", "first Graviton"),
        (pool(labels={"a": ""}), "pools.x.labels.a", "without a value"),
        (pool(taints=[f"{LONG_KEY}:NoSchedule"]), "pools.x.taints", "63"),
        (pool(taints=[f"k{n}:NoSchedule" for n in range(51)]), "pools.x.taints", "50"),
        ({"tags": {"eks:cluster-name": "other"}}, "tags.eks:cluster-name", "EKS sets"),
    ],
)
def test_what_eks_would_refuse(settings, path, words):
    found = errors("eks", **settings)
    assert list(found) == [path]
    assert words in found[path]


def test_too_few_addresses_for_pods_is_a_warning():
    def said(cidr):
        settings = {"network": {"cidr": cidr, "zones": 2}, "pools": {"default": POOL | {"count": 20}}}
        return [it.severity for it in problems("eks", **settings) if it.check == "capacity"]

    assert (said("10.0.0.0/22"), said("10.0.0.0/20")) == (["warning"], [])
