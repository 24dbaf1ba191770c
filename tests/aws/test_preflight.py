"""Quotas, zones, machine types and images, as the emulated AWS reports them."""

from dataclasses import replace

import pytest

from localcloud.aws import images
from localcloud.aws.quotas import QUOTAS
from tests.support.aws import PLANE, POOL
from tests.support.aws_emulated import calls
from tests.support.aws_preflight import LIVE, account, cloud, errors, fault, found, state
from tests.support.localcloud.aws import REGION

__all__ = ["account", "cloud", "state"]
A, B, C, D = (REGION + letter for letter in "abcd")


def test_a_sound_account_has_no_problems_and_is_not_changed(cloud):
    before = len(calls(cloud))
    assert found(dns={"baseDomain": "example.com"}, pools={"spot": POOL | {"spot": True}}) == []
    assert all(call.startswith(("Describe", "Get", "List", "Simulate")) for call in calls(cloud)[before:])


def test_throttling_and_server_errors_are_ridden_out(cloud):
    fault(cloud, "throttle", percent=60)
    fault(cloud, "transient-errors", percent=60)
    assert found() == []


@pytest.mark.parametrize(
    ("name", "limit", "used", "path", "says"),
    [
        ("elastic-ips", 5, 3, "network.nat", "Elastic IPs is too low: needed 3, used 3, limit 5."),
        ("vpcs", 5, 5, "network", "VPCs is too low: needed 1, used 5, limit 5."),
        ("internet-gateways", 2, 2, "network", "internet gateways is too low: needed 1, used 2, limit 2."),
        ("gateway-endpoints", 1, 1, "network", "gateway endpoints is too low: needed 1, used 1, limit 1."),
        ("nat-gateways", 2, 2, "network.nat", f"NAT gateways in {A} is too low: needed 1, used 2, limit 2."),
        ("security-groups", 8, 3, "network", "security groups is too low: needed 6, used 3, limit 8."),
        ("rules-per-group", 7, 0, "access", "for ingress is too low: needed 8, used 0, limit 7."),
        ("network-balancers", 3, 2, "network", "load balancers is too low: needed 2, used 2, limit 3."),
        ("target-groups", 3, 1, "network", "target groups is too low: needed 3, used 1, limit 3."),
        ("gp3-tib", 1, 1, "pools", "gp3 storage is too low: needed 340, used 1024, limit 1024."),
        ("roles", 9, 9, "identity", "IAM roles is too low: needed 1, used 9, limit 9."),
        ("hosted-zones", 4, 4, "dns", "hosted zones is too low: needed 1, used 4, limit 4."),
        ("vcpus", 16, 7, "controlPlane", "on-demand vCPUs of standard instances is too low: needed 10, used 7,"),
        ("spot-vcpus", 5, 2, "pools.spot", "spot vCPUs of standard instances is too low: needed 4, used 2, limit 5."),
        ("gpu-vcpus", 0, 0, "pools.gpu", "G and VT instances is too low: needed 4, used 0, limit 0."),
    ],
)
def test_a_quota_is_reported_as_needed_used_and_limit(cloud, name, limit, used, path, says):
    fault(cloud, "aws-quota", name=name, limit=limit, used=used)
    pools = {"spot": POOL | {"spot": True}, "gpu": {"count": 1, "machine": "g5.xlarge"}}
    problems = found("quotas", network={"nat": "perZone"}, pools=pools)
    assert {(it.severity, it.check, it.path) for it in problems} == {("error", "quotas", path)}
    assert says in problems[0].message


def test_a_quota_that_is_just_enough_passes(cloud):
    fault(cloud, "aws-quota", name="elastic-ips", limit=5, used=2)
    assert found("quotas", network={"nat": "perZone"}) == []


def test_the_default_quota_counts_where_none_is_applied(cloud, monkeypatch):
    monkeypatch.setitem(QUOTAS, "elastic-ips", replace(QUOTAS["elastic-ips"], default=2, applied=None))
    (problem,) = found("quotas", network={"nat": "perZone"})
    assert "needed 3, used 0, limit 2" in problem.message


def test_a_rerun_counts_only_what_it_adds(cloud, state):
    fault(cloud, "aws-quota", name="elastic-ips,vpcs", limit=5, used=5)
    assert found(state=state, purpose="check", **LIVE) == []
    (problem,) = found("quotas", state, **LIVE | {"network": {"nat": "perZone", "zones": 4}})
    assert "Elastic IPs is too low: needed 1, used 5, limit 5" in problem.message


def test_a_live_stack_is_not_held_up_and_can_shrink(cloud, state):
    fault(cloud, "aws-quota", name="vcpus,elastic-ips", limit=0)
    fault(cloud, "aws-zone-lacks", zone="*", machine="*")
    fault(cloud, "aws-deny", action="*")
    before = len(calls(cloud))
    assert found(state=state, **LIVE) == found(state=state, **LIVE | {"pools": {"work": POOL | {"count": 1}}}) == []
    assert set(calls(cloud)[before:]) == {"GetCallerIdentity"}


def test_a_live_type_that_is_withdrawn_is_a_warning_when_asked(cloud, state):
    fault(cloud, "aws-zone-lacks", zone=B, machine="m6i.large")
    problems = found(state=state, purpose="check", **LIVE)
    assert {(it.severity, it.path) for it in problems} == {
        ("warning", "controlPlane.machine"),
        ("warning", "pools.work.machine"),
    }


def test_a_denied_quota_read_is_one_warning(cloud):
    fault(cloud, "aws-quota", name="elastic-ips", limit=0)
    fault(cloud, "aws-deny", action="servicequotas:*")
    (problem,) = found()
    assert (problem.severity, problem.check) == ("warning", "quotas")


def test_a_zone_that_lacks_the_type_is_skipped_when_choosing_and_refused_when_named(cloud):
    fault(cloud, "aws-zone-lacks", zone=A, machine="m6i.large")
    assert found("zones") == []
    (problem,) = found("zones", network={"zones": [A, B]})
    assert (problem.message, problem.fix) == (f"{A} does not offer m6i.large.", f"Zones that work: {B}, {C}, {D}.")
    assert "too few of the region's zones offer m6i.large" in found("zones", network={"zones": 4})[0].message
    assert "only 4 zones" in found("zones", network={"zones": 5})[0].message
    assert f"no zone {REGION}f" in found("zones", network={"zones": [f"{REGION}f"]})[0].message


def test_machine_types_that_cannot_work_come_at_once(cloud):
    fault(cloud, "aws-zone-lacks", zone=f"{A},{B}", machine="c6i.large")
    pools = {"mac": POOL | {"machine": "mac2.metal", "spot": True}, "far": POOL | {"machine": "c6i.large"}}
    settings = {"controlPlane": PLANE | {"machine": "t3.micro"}, "admin": {"machine": "m99.large"}, "pools": pools}
    said = {it.path: it.message for it in found("machines", network={"zones": [A, B]}, **settings)}
    assert "too little for kubeadm" in said["controlPlane.machine"]
    assert "does not offer m99.large" in said["admin.machine"]
    assert "cannot run Linux" in said["pools.mac.machine"]
    assert "not sold as spot" in said["pools.mac.spot"]
    assert f"offered in {C}, {D}, not in {A}, {B}" in said["pools.far.machine"]


def test_denied_reads_of_offers_are_warnings(cloud):
    fault(cloud, "aws-deny", action="ec2:DescribeInstanceTypeOfferings")
    problems = found()
    assert not errors(problems)
    assert {"zones", "machines"} <= {it.check for it in problems}


_IMAGES = {
    "missing": ("ami-0123456789abcdef0", f"does not exist in {REGION}"),
    "private": (images.UNSHARED, "is not shared with 123456789012"),
    "unpaid": (images.UNSUBSCRIBED, "has not subscribed"),
    "pending": (images.PENDING, "is pending, not available"),
    "withdrawn": (images.DEREGISTERED, "has been deregistered"),
    "large": (images.LARGE, "does not fit on 50 GB"),
    "misnamed": (images.MISNAMED, "is arm64, and m6i.large is x86_64"),
    "windows": (images.WINDOWS, "Windows"),
}


def test_each_fault_of_an_image_has_its_own_message(cloud):
    pools = {name: POOL | {"image": image} for name, (image, _) in _IMAGES.items()}
    problems = found("images", pools=pools)
    assert problems == errors(problems)
    said = {it.path.split(".")[1]: it.message for it in problems}
    assert len(problems) == len(said) == len(_IMAGES)
    assert all(says in said[name] for name, (_, says) in _IMAGES.items()), said
    assert found("quotas", pools=pools) == []


def test_an_arm64_machine_with_an_amd64_image(cloud):
    (problem,) = found("images", pools={"arm": {"count": 1, "machine": "m7g.large", "image": cloud.image()}})
    assert "is x86_64, and m7g.large is arm64" in problem.message


def test_what_ec2_cannot_tell_of_an_image_is_said_so(cloud):
    fault(cloud, "aws-deny", action="ec2:DescribeImageAttribute")
    pools = {"a": POOL | {"image": images.UNSHARED}, "b": POOL | {"image": images.SUBSCRIBED}}
    hidden, bought = found("images", pools=pools)
    assert (hidden.severity, bought.severity) == ("error", "warning")
    assert "does not say whether it is private or was deregistered" in hidden.message


def test_checks_still_run_when_planning_fails(cloud):
    fault(cloud, "aws-quota", name="vcpus", limit=1)
    network = {
        "existing": {"id": "vpc-0000000f", "publicSubnets": "subnet-0000000a", "privateSubnets": "subnet-0000000b"}
    }
    problems = found(
        network=network, dns={"baseDomain": "absent.example"}, pools={"a": POOL | {"image": images.UNSHARED}}
    )
    assert {it.check for it in errors(problems)} == {"network", "delegation", "quotas", "images"}
