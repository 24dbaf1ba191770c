"""The parts of the emulated AWS's answers that the real cloud controller reads, and the stand-in does not."""

import pytest

from tests.support.localcloud.aws_cluster import ZONE, Cluster, Network, quiet_aws, service


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    return Cluster(Network(quiet_aws(tmp_path, monkeypatch)), "demo")


def test_a_node_is_found_by_its_name_with_its_address_and_its_zones_id(cluster):
    ec2 = cluster.aws.ec2
    (instance,) = ec2.describe_instances(InstanceIds=[cluster.node])["Reservations"][0]["Instances"]
    named = [{"Name": "private-dns-name", "Values": [instance["PrivateDnsName"]]}]
    (found,) = ec2.describe_instances(Filters=named)["Reservations"][0]["Instances"]
    (interface,) = found["NetworkInterfaces"]
    assert interface["Status"] == "in-use"
    assert [it["PrivateIpAddress"] for it in interface["PrivateIpAddresses"]] == [instance["PrivateIpAddress"]]
    (zone,) = [it for it in ec2.describe_availability_zones()["AvailabilityZones"] if it["ZoneName"] == ZONE]
    assert zone["ZoneId"] and zone["ZoneType"] == "availability-zone"


def test_a_new_classic_load_balancer_has_a_health_check(cluster):
    cluster.expose(service("web"))
    (found,) = cluster.aws.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    assert found["HealthCheck"]["Target"] == "TCP:30080"
    assert found["Instances"] == [{"InstanceId": cluster.node}]
