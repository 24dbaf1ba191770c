"""What the emulated AWS refuses to delete, and what the stand-in controllers make in it."""

from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from localcloud import balancer_faults
from localcloud.mirror.programs import aws_api
from localcloud.mirror.programs.aws_volumes import Volumes
from localcloud.mirror.programs.cluster import holds
from tests.support.localcloud.aws import ANYWHERE
from tests.support.localcloud.aws_cluster import ZONE, Cluster, Network, quiet_aws, service


@pytest.fixture
def aws(tmp_path, monkeypatch):
    return quiet_aws(tmp_path, monkeypatch)


@pytest.fixture
def network(aws):
    return Network(aws)


def refused(text):
    return pytest.raises(ClientError, match=text)


def listed(aws, *kinds):
    return {item["name"]: item for item in aws.cloud.inventory() if item["type"] in kinds}


def test_a_service_gets_a_classic_balancer_and_takes_it_along(aws, network):
    cluster, web = Cluster(network, "demo"), service("web")
    assert cluster.expose(web) == cluster.expose(web)
    ((name, balancer),) = listed(aws, "classic-load-balancer").items()
    assert name == "a" + web["metadata"]["uid"].replace("-", "")[:31]
    assert balancer["tags"] == {"kubernetes.io/cluster/demo": "owned", "kubernetes.io/service-name": "shop/web"}
    group = listed(aws, "security-group")[f"k8s-elb-{name}"]["id"]
    assert (network.sources(group), network.sources(cluster.group)) == ({ANYWHERE}, {group})
    web["spec"]["ports"][0]["nodePort"] = 30999
    cluster.expose(web)
    assert any("tcp dport 80 " in ruleset and ":30999" in ruleset for ruleset in aws.rulesets.values())
    with refused(f"ELB {name}.*a rule of {cluster.group}"):
        aws.ec2.delete_security_group(GroupId=group)
    cluster.withdraw(web)
    cluster.withdraw(web)
    assert listed(aws, "classic-load-balancer", "security-group").keys() == {"nodes"}
    assert network.sources(cluster.group) == set()


def test_an_annotation_asks_for_a_network_balancer(aws, network):
    cluster, web = Cluster(network, "demo"), service("web", "nlb")
    assert cluster.expose(web) == cluster.expose(web)
    ((name, group),) = listed(aws, "target-group").items()
    assert name.startswith("k8s-shop-web-")
    assert len(aws.health(group["id"])) == 1
    assert network.sources(cluster.group) == {ANYWHERE, "10.0.0.0/24"}
    with refused("ResourceInUse"):
        aws.elb.delete_target_group(TargetGroupArn=group["id"])
    cluster.withdraw(web)
    assert listed(aws, "load-balancer", "target-group") == {}
    assert network.sources(cluster.group) == set()


def test_a_claim_gets_a_volume_with_the_drivers_tags(aws, network):
    cluster, driver = Cluster(network, "demo"), Volumes("demo", {})
    id = cluster.provision("data", {"team": "a"}, tagSpecification_1="note=x=y")
    (volume,) = listed(aws, "volume").values()
    assert volume["name"] == f"demo-dynamic-{volume['tags']['CSIVolumeName']}"
    wanted = {"kubernetes.io/cluster/demo": "owned", "kubernetes.io/created-for/pvc/name": "data", "note": "x=y"}
    assert volume["tags"].items() >= (wanted | {"ebs.csi.aws.com/cluster": "true", "team": "a"}).items()
    for _ in range(2):
        driver.attach(id, cluster.nodes[0])
    with pytest.raises(aws_api.Refused, match="VolumeInUse"):
        driver.delete(id)
    for step in (driver.detach, driver.detach, driver.delete, driver.delete):
        step(id)
    assert listed(aws, "volume") == {}


def test_one_replica_leads_until_it_falls_silent():
    lease = {}

    def write(_, body):
        lease.update(body, metadata={"resourceVersion": "1"})

    api = SimpleNamespace(get=lambda _: lease or None, create=write, patch=write)
    tries = [("a", 0), ("b", 5), ("a", 20), ("b", 45), ("b", 55), ("a", 56)]
    assert [holds(api, "lease", *attempt) for attempt in tries] == [True, False, True, False, True, False]


def test_the_controller_can_do_only_what_its_role_allows(network):
    cluster = Cluster(network, "demo", statements=[{"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"}])
    with pytest.raises(aws_api.Refused, match="CreateSecurityGroup: UnauthorizedOperation"):
        cluster.expose(service("web"))


@pytest.mark.parametrize("kind", ["classic", "network", "application"])
def test_a_slow_balancers_interfaces_outlast_it(aws, network, kind):
    balancer_faults.define(aws.world.faults)
    aws.world.faults.inject("slow-balancer-delete", {"name": "slow*"})
    for name in ("quick", "slow"):
        if kind == "classic":
            listeners = [{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}]
            aws.client("elb").create_load_balancer(LoadBalancerName=name, Listeners=listeners, Subnets=[network.subnet])
            aws.client("elb").delete_load_balancer(LoadBalancerName=name)
        else:
            (made,) = aws.elb.create_load_balancer(Name=name, Type=kind, Subnets=[network.subnet])["LoadBalancers"]
            aws.elb.delete_load_balancer(LoadBalancerArn=made["LoadBalancerArn"])
    (left,) = listed(aws, "load-balancer", "classic-load-balancer", "network-interface").values()
    assert (left["state"], "slow" in left["name"]) == ("deleting", True)
    with refused("slow"):
        aws.ec2.delete_subnet(SubnetId=network.subnet)
    with refused("InUse"):
        aws.ec2.delete_network_interface(NetworkInterfaceId=left["id"])
    aws.timers.pop()()
    aws.ec2.delete_subnet(SubnetId=network.subnet)


def test_what_is_attached_stays_until_its_instance_ends(aws, network):
    cluster = Cluster(network, "demo")
    volume = aws.ec2.create_volume(AvailabilityZone=ZONE, Size=1)["VolumeId"]
    interface = network.interface(cluster.group)
    aws.ec2.attach_volume(VolumeId=volume, InstanceId=cluster.node, Device="/dev/xvdaa")
    aws.ec2.attach_network_interface(NetworkInterfaceId=interface, InstanceId=cluster.node, DeviceIndex=1)
    attached = {item["id"] for item in aws.cloud.inventory() if item["state"] == "in-use"}
    assert attached == {volume, interface}
    with refused("VolumeInUse"):
        aws.ec2.delete_volume(VolumeId=volume)
    with refused("InUse"):
        aws.ec2.delete_network_interface(NetworkInterfaceId=interface)
    cluster.terminate()
    with refused(interface):
        aws.ec2.delete_security_group(GroupId=cluster.group)
    aws.ec2.delete_volume(VolumeId=volume)
    aws.ec2.delete_network_interface(NetworkInterfaceId=interface)


def test_a_vpc_with_a_leftover_stays(aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    group = aws.ec2.create_security_group(GroupName="left", Description="left", VpcId=vpc)["GroupId"]
    with refused(group):
        aws.ec2.delete_vpc(VpcId=vpc)


def test_a_rule_revoked_twice_by_its_id_is_not_found(aws, network):
    group = network.group("open")
    (rule,) = aws.admit(group, IpRanges=[{"CidrIp": ANYWHERE}])["SecurityGroupRules"]
    which = {"GroupId": group, "SecurityGroupRuleIds": [rule["SecurityGroupRuleId"]]}
    aws.ec2.revoke_security_group_ingress(**which)
    with refused(r"InvalidSecurityGroupRuleId\.NotFound"):
        aws.ec2.revoke_security_group_ingress(**which)
