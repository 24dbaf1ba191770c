"""What the emulated AWS says that it would refuse is what it refuses."""

import pytest

from localcloud.aws import faults, images, quotas
from localcloud.errors import LocalcloudError
from tests.support.localcloud.aws import REGION, aws, refused

__all__ = ["aws"]


def test_the_fault_names_every_quota():
    assert set(faults.QUOTAS) == set(quotas.QUOTAS)


def test_a_misspelt_quota_is_refused(aws):
    with pytest.raises(LocalcloudError, match="Choose from: elastic-ips"):
        aws.world.faults.inject("aws-quota", {"name": "eips"})
    assert aws.world.faults.get("aws-quota") is None


def test_a_quota_is_readable_and_enforced(aws):
    aws.world.faults.inject("aws-quota", {"name": "elastic-ips,vcpus", "limit": "4", "used": "3"})
    service = aws.client("service-quotas")
    code = {"ServiceCode": "ec2", "QuotaCode": "L-0263D0A3"}
    assert service.get_service_quota(**code)["Quota"]["Value"] == 4
    assert service.get_aws_default_service_quota(**code)["Quota"]["Value"] == 5
    aws.ec2.allocate_address()
    assert len(aws.ec2.describe_addresses()["Addresses"]) == 4
    with refused("AddressLimitExceeded"):
        aws.ec2.allocate_address()
    with refused("VcpuLimitExceeded"):
        aws.launch("two-vcpus")
    aws.launch("spot", InstanceMarketOptions={"MarketType": "spot"})
    aws.world.faults.clear()
    assert len(aws.ec2.describe_addresses()["Addresses"]) == 1


def test_simulation_dry_runs_and_calls_agree(aws):
    aws.world.faults.inject("aws-deny", {"action": "ec2:Allocate*"})
    arn = aws.client("sts").get_caller_identity()["Arn"]
    found = aws.iam.simulate_principal_policy(PolicySourceArn=arn, ActionNames=["ec2:AllocateAddress", "ec2:CreateVpc"])
    assert [it["EvalDecision"] for it in found["EvaluationResults"]] == ["explicitDeny", "allowed"]
    for dry in (True, False):
        with refused("UnauthorizedOperation"):
            aws.ec2.allocate_address(DryRun=dry)
    before = aws.cloud.inventory()
    with refused("DryRunOperation"):
        aws.ec2.create_vpc(CidrBlock="10.1.0.0/16", DryRun=True)
    assert aws.cloud.inventory() == before


def test_the_other_profiles(aws):
    reader, stranger = (aws.client("ec2", **aws.profiles[name]) for name in ("read-only", "other-account"))
    assert reader.describe_vpcs(VpcIds=[aws.vpc_id])["Vpcs"]
    with refused("UnauthorizedOperation"):
        reader.allocate_address()
    with refused("NotFound"):
        stranger.describe_vpcs(VpcIds=[aws.vpc_id])
    theirs = stranger.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]
    assert theirs["OwnerId"] == "210987654321"
    assert theirs["VpcId"] in {item["id"] for item in aws.cloud.inventory()}
    assert not aws.client("route53", **aws.profiles["other-account"]).list_hosted_zones()["HostedZones"]


@pytest.mark.parametrize(
    ("image", "code"),
    [
        (images.UNSHARED, "AuthFailure"),
        (images.UNSUBSCRIBED, "OptInRequired"),
        (images.PENDING, "InvalidAMIID.Unavailable"),
        (images.DEREGISTERED, "InvalidAMIID.Unavailable"),
    ],
)
def test_awkward_images_do_not_launch(aws, image, code):
    with refused(code):
        aws.launch("bad", ImageId=image)


def test_a_zone_can_lack_a_type(aws):
    aws.world.faults.inject("aws-zone-lacks", {"zone": f"{REGION}a", "machine": "m6i.large"})
    with refused("Unsupported"):
        aws.launch("bad")
    aws.launch("good", SubnetId=aws.subnets[1])


@pytest.mark.parametrize(
    ("fault", "service", "operation", "codes"),
    [
        ("throttle", "ec2", "describe_vpcs", {("RequestLimitExceeded", 503)}),
        ("throttle", "route53", "list_hosted_zones", {("Throttling", 400)}),
        ("throttle", "ssm", "describe_parameters", {("ThrottlingException", 400)}),
        ("transient-errors", "ec2", "allocate_address", {("InternalError", 500), ("Unavailable", 503)}),
        ("transient-errors", "iam", "list_roles", {("InternalFailure", 500), ("ServiceUnavailable", 503)}),
    ],
)
def test_trouble_comes_in_each_services_own_form(aws, fault, service, operation, codes):
    aws.world.faults.inject(fault, {"percent": "100"})
    with refused("error occurred") as raised:
        getattr(aws.client(service), operation)()
    aws.world.faults.clear()
    answer = raised.value.response
    assert (answer["Error"]["Code"], answer["ResponseMetadata"]["HTTPStatusCode"]) in codes
    assert not aws.world.leased
