"""Packets through the emulated AWS's balancers."""

import socket
from types import SimpleNamespace

import pytest

from localcloud.net.namespaces import inside
from tests.support.localcloud.world import eventually, in_world, listen


@in_world
def test_a_target_reaches_its_own_balancer_only_without_client_ip_preservation(world):
    from tests.support.localcloud.aws import Aws

    ports = {}

    def boot(spec):  # An instance's port is all that this needs.
        ports[spec.name] = spec.port

    world.machines = SimpleNamespace(boot=boot)
    aws = Aws(world).vpc()
    target = aws.launch("target")
    aws.launch("neighbour")
    eventually(lambda: len(ports) == 2)

    def reaches(name, balancer):
        try:
            with inside(ports[name].netns):
                socket.create_connection((balancer["DNSName"], 80), 2).close()
        except TimeoutError:
            return False
        return True

    with listen(ports["target"].netns, 80):
        by_instance, group = aws.balancer("by-instance", "instance", [target["InstanceId"]])
        by_address, other_group = aws.balancer("by-address", "ip", [target["PrivateIpAddress"]])
        eventually(lambda: aws.health(group) == aws.health(other_group) == ["healthy"])
        assert reaches("neighbour", by_instance)
        assert not reaches("target", by_instance)
        assert reaches("target", by_address)
        off = [{"Key": "preserve_client_ip.enabled", "Value": "false"}]
        aws.elb.modify_target_group_attributes(TargetGroupArn=group, Attributes=off)
        assert reaches("target", by_instance)
        with inside(ports["neighbour"].netns):
            held = socket.create_connection((by_address["DNSName"], 80), 2)
        quickly = {"connection_termination.enabled": "true", "timeout_seconds": "1"}
        attributes = [{"Key": f"deregistration_delay.{key}", "Value": value} for key, value in quickly.items()]
        aws.elb.modify_target_group_attributes(TargetGroupArn=other_group, Attributes=attributes)
        aws.elb.deregister_targets(TargetGroupArn=other_group, Targets=[{"Id": target["PrivateIpAddress"]}])
        eventually(lambda: not aws.health(other_group))
        with held, pytest.raises(ConnectionResetError):
            held.sendall(b"?")
            held.recv(1)
    eventually(lambda: aws.health(group) == ["unhealthy"])
