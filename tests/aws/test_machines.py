"""What EC2 says of a machine that SSH does not reach."""

import pytest

from slipway.aws.credentials import AwsSettings
from slipway.errors import CloudError
from slipway.machines import CloudMachine
from tests.support.aws_emulated import cloud
from tests.support.localcloud.aws import ANYWHERE, REGION

__all__ = ["cloud"]
SSH = {"FromPort": 22, "ToPort": 22}


def machine(cloud, name, **changes):
    return CloudMachine.of("aws", cloud.launch(name, **changes)["InstanceId"], AwsSettings(region=REGION))


def test_the_rules_at_both_ends_decide(cloud):
    inner = cloud.vpc().group("inner")
    bastion, node = machine(cloud, "bastion"), machine(cloud, "node", SecurityGroupIds=[inner])
    assert (node.facts(bastion).admitted, node.facts(None).admitted, node.facts(None).ssh_ranges) == (False, None, [])
    cloud.admit(inner, UserIdGroupPairs=[{"GroupId": cloud.open_group}], IpRanges=[{"CidrIp": "192.0.2.0/24"}], **SSH)
    assert (node.facts(bastion).admitted, node.facts(None).ssh_ranges) == (True, ["192.0.2.0/24"])
    everything = [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": ANYWHERE}]}]
    cloud.ec2.revoke_security_group_egress(GroupId=cloud.open_group, IpPermissions=everything)
    assert node.facts(bastion).admitted is False


def test_a_route_to_a_detached_gateway_is_no_egress(cloud):
    node = machine(cloud.vpc(), "node")
    assert node.facts(None).egress is False
    gateway = cloud.internet_gateway()
    cloud.route(cloud.subnets[0], GatewayId=gateway)
    assert node.facts(None).egress is True
    cloud.ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=cloud.vpc_id)
    assert node.facts(None).egress is False


def test_what_may_not_be_read_is_unknown(cloud):
    node = machine(cloud.vpc(), "node")
    cloud.world.faults.inject("aws-deny", {"action": "ec2:DescribeRouteTables,ec2:DescribeSecurity*,ec2:GetConsole*"})
    found = node.facts(node)
    assert (found.state, found.egress, found.admitted, found.ssh_ranges) == ("running", None, None, None)
    with pytest.raises(CloudError, match="GetConsoleOutput"):
        node.console()


@pytest.mark.parametrize(
    ("end", "state", "reason"), [("stopped", "stopped", "ScheduledStop"), ("terminated", "gone", "InternalError")]
)
def test_an_instance_that_ended_has_a_reason_and_a_console(cloud, end, state, reason):
    node = machine(cloud.vpc(), "node")
    cloud.world.console = lambda port: f"Kernel panic at {port.address}"
    cloud.world.faults.inject("aws-instance-ends", {"host": "node", "state": end, "seconds": "0"})
    assert (node.facts(None).state, node.console()) == (state, "Kernel panic at 10.0.0.4")
    assert reason in node.facts(None).reason


def test_an_instance_that_is_forgotten_is_gone(cloud):
    assert CloudMachine.of("aws", "i-0123456789abcdef0", AwsSettings(region=REGION)).facts(None).state == "gone"
