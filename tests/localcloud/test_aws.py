"""The emulated AWS on a world that only takes notes."""

import gzip
import json
import subprocess
import sys
from types import SimpleNamespace

from localcloud import well_known
from localcloud.aws.credentials import METADATA_DOMAIN
from localcloud.model import Record, Request, Route, Rule, Zone
from localcloud.net import zones
from tests.support.localcloud.aws import ANYWHERE, REGION, aws, refused
from tests.support.localcloud.oci import SERVICES, eventually

__all__ = ["aws"]


def resolve(aws, name):
    zone = zones.closest([*aws.world.zones[aws.vpc_id], aws.world.zones["public"][0]], name)
    return sorted(record.data for record in zones.look_up(zone, name, "A").records)


def change(aws, zone, action, **records):
    batch = {"Changes": [{"Action": action, "ResourceRecordSet": records}]}
    aws.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=batch)


def test_a_world_starts_without_moto():
    program = "import sys, localcloud.aws; assert not {'moto', 'botocore'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_instance_is_a_machine_until_it_is_terminated(aws):
    data = gzip.compress(b"#cloud-config\n")
    spot = {"MarketType": "spot"}
    instance = aws.launch("one", UserData=data, InstanceMarketOptions=spot)
    spec = eventually(lambda: aws.world.booted.get("one"))
    assert (spec.hostname, spec.user_data, instance["InstanceLifecycle"]) == ("ip-10-0-0-4", data, "spot")
    assert resolve(aws, f"ip-10-0-0-4.{REGION}.compute.internal") == ["10.0.0.4"]
    assert sorted(item["type"] for item in aws.cloud.inventory()) == [
        *("instance", "security-group", "subnet", "subnet", "vpc")
    ]
    deletions = [
        lambda: aws.ec2.delete_subnet(SubnetId=aws.subnets[0]),
        lambda: aws.ec2.delete_vpc(VpcId=aws.vpc_id),
        lambda: aws.ec2.delete_security_group(GroupId=aws.open_group),
    ]
    for delete in deletions:
        with refused("DependencyViolation"):
            delete()
    aws.ec2.cancel_spot_instance_requests(SpotInstanceRequestIds=[instance["SpotInstanceRequestId"]])
    for _ in range(2):
        aws.ec2.terminate_instances(InstanceIds=[instance["InstanceId"]])
    aws.ec2.delete_subnet(SubnetId=aws.subnets[1])
    deletions[0]()
    with refused("DependencyViolation"):  # The group is still there.
        deletions[1]()
    deletions[2]()
    deletions[1]()
    assert not (aws.cloud.inventory() or aws.world.ports or aws.world.networks)
    eventually(lambda: not aws.world.booted)


def test_bad_launches_are_refused(aws):
    stopping = {"MarketType": "spot", "SpotOptions": {"InstanceInterruptionBehavior": "stop"}}
    for text, changes in {
        "does not match the architecture": {"ImageId": aws.image("arm64")},
        "InvalidAMIID": {"ImageId": "ami-0123456789abcdef0"},
        "Invalid value 'm6i.vast'": {"InstanceType": "m6i.vast"},
        "limited to 16384": {"UserData": "x" * 16385},
        "well-known metadata address": {"UserData": gzip.compress(well_known.ADDRESS)},
        "Invalid IAM Instance Profile": {"IamInstanceProfile": {"Name": "absent"}},
        "InvalidBlockDeviceMapping": {"BlockDeviceMappings": [{"DeviceName": "/dev/sda1", "Ebs": {"VolumeSize": 7}}]},
        "one-time Spot request": {"InstanceMarketOptions": stopping},
    }.items():
        with refused(text):
            aws.launch("bad", **changes)
    aws.launch("arm", ImageId=aws.image("arm64"), InstanceType="m7g.large", UserData="x" * 16384)


def test_groups_become_rules(aws):
    guarded, peer = aws.group("guarded"), {"GroupId": aws.open_group, "Description": "web"}
    (rule,) = aws.admit(guarded, UserIdGroupPairs=[peer])["SecurityGroupRules"]
    assert rule["Description"] == "web"
    everything = [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": ANYWHERE}]}]
    aws.ec2.revoke_security_group_egress(GroupId=guarded, IpPermissions=everything)
    with refused("Duplicate"):
        aws.admit(guarded, UserIdGroupPairs=[peer | {"Description": "again"}])
    with refused("from this set"):
        aws.admit(guarded, IpRanges=[{"CidrIp": ANYWHERE, "Description": "a -> b"}])
    with refused("not a range"):
        aws.admit(guarded, IpRanges=[{"CidrIp": ANYWHERE}], FromPort=81)
    tunnel = [{"IpProtocol": "4", "UserIdGroupPairs": [peer]}]  # Accepted, though the world carries none.
    aws.ec2.authorize_security_group_ingress(GroupId=guarded, IpPermissions=tunnel)
    with refused("a rule of"):
        aws.ec2.delete_security_group(GroupId=aws.open_group)
    aws.launch("client")
    attachment = aws.world.attachment(aws.launch("server", SecurityGroupIds=[guarded])["PrivateIpAddress"])
    assert (attachment.ingress, attachment.egress) == ((Rule("tcp", ("10.0.0.4/32",), (80, 80)),), ())


def test_nat_needs_a_subnet_that_leads_to_the_internet(aws):
    ec2, (private, public) = aws.ec2, aws.subnets
    elastic = ec2.allocate_address()
    request = {"SubnetId": public, "AllocationId": elastic["AllocationId"]}
    assert ec2.create_nat_gateway(**request)["NatGateway"]["State"] == "failed"
    gateway = aws.internet_gateway()
    nat = ec2.create_nat_gateway(**request)["NatGateway"]["NatGatewayId"]

    address, table = aws.launch("one")["PrivateIpAddress"], aws.route(private, NatGatewayId=nat)
    assert aws.world.attachment(address).routes == (Route(ANYWHERE, "nat", None),)
    aws.route(public, GatewayId=gateway)
    ec2.create_vpc_endpoint(VpcId=aws.vpc_id, ServiceName=f"com.amazonaws.{REGION}.s3", RouteTableIds=[table])
    assert aws.world.attachment(address).routes == (
        Route(ANYWHERE, "nat", elastic["PublicIp"]),
        Route(SERVICES, "services"),
    )
    with refused("InUse"):
        ec2.release_address(AllocationId=elastic["AllocationId"])
    with refused("mapped public address"):
        ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=aws.vpc_id)
    ec2.delete_nat_gateway(NatGatewayId=nat)
    ec2.release_address(AllocationId=elastic["AllocationId"])
    assert not aws.world.leased


def test_a_balancer_follows_health_within_zones_and_fails_open(aws):
    near, far = "10.0.0.50", "10.0.1.50"
    balancer, group = aws.balancer("web", "ip", [near, far], SecurityGroups=[aws.open_group])
    nodes = ["10.0.0.4", "10.0.1.4"]

    def used(node):
        return [target for target in (near, far) if f"dnat to {target}:80" in aws.rulesets[node]]

    eventually(lambda: aws.health(group) == ["unhealthy", "unhealthy"])
    assert (resolve(aws, balancer["DNSName"]), [*map(used, nodes)]) == (nodes, [[near], [far]])
    aws.passing.add(far)
    eventually(lambda: aws.health(group) == ["unhealthy", "healthy"])
    assert (resolve(aws, balancer["DNSName"]), [*map(used, nodes)]) == (nodes[1:], [[near], [far]])
    crossing = [{"Key": "load_balancing.cross_zone.enabled", "Value": "true"}]
    aws.elb.modify_load_balancer_attributes(LoadBalancerArn=balancer["LoadBalancerArn"], Attributes=crossing)
    assert (resolve(aws, balancer["DNSName"]), [*map(used, nodes)]) == (nodes, [[far], [far]])
    with refused("ELB net/web"):
        aws.ec2.delete_subnet(SubnetId=aws.subnets[0])
    with refused("ELB net/web"):
        aws.ec2.delete_security_group(GroupId=aws.open_group)
    with refused("no internet gateway"):
        aws.balancer("public", "ip", [near], Scheme="internet-facing")


def test_a_deregistered_target_gets_connections_for_a_while_and_is_cut_off_once_drained(aws, monkeypatch):
    leaving, staying, clock = "10.0.0.50", "10.0.0.51", SimpleNamespace(monotonic=lambda: now)
    now = 0
    monkeypatch.setattr("localcloud.aws.health.time", clock)
    monkeypatch.setattr("localcloud.aws.health.threading.Timer", lambda *_: SimpleNamespace(start=lambda: None))
    aws.passing |= {leaving, staying}
    _, group = aws.balancer("web", "ip", [leaving, staying])
    cutting = [{"Key": "deregistration_delay.connection_termination.enabled", "Value": "true"}]
    eventually(lambda: aws.health(group) == ["healthy", "healthy"])
    aws.elb.deregister_targets(TargetGroupArn=group, Targets=[{"Id": leaving}])
    seen = []
    for now in (1, 60, 301):  # noqa: B007 (the clock reads it)
        aws.elb.modify_target_group_attributes(TargetGroupArn=group, Attributes=cutting)
        rules = aws.rulesets["10.0.0.4"]
        seen.append((aws.health(group)[1:], f"dnat to {leaving}" in rules, f"{leaving} tcp dport 80 reject" in rules))
    assert seen == [(["draining"], True, False), (["draining"], False, False), ([], False, True)]


def test_a_private_zone_resolves_a_wildcard_alias_in_its_vpc(aws):
    balancer, _ = aws.balancer("web", "ip", ["10.0.0.50"])
    vpc = {"VPCId": aws.vpc_id, "VPCRegion": REGION}
    zone = aws.route53.create_hosted_zone(Name="k.example.com", CallerReference="k", VPC=vpc)["HostedZone"]["Id"]
    alias = {"DNSName": balancer["DNSName"], "EvaluateTargetHealth": False}
    record = {"Name": "*.apps.k.example.com", "Type": "A"}
    with refused("does not lie within"):
        change(aws, zone, "CREATE", **record, AliasTarget=alias | {"HostedZoneId": "Z1"})
    record["AliasTarget"] = alias | {"HostedZoneId": balancer["CanonicalHostedZoneId"]}
    change(aws, zone, "CREATE", **record)
    assert resolve(aws, "shop.apps.k.example.com") == ["10.0.0.4", "10.0.1.4"]
    assert "k.example.com" not in [zone.name for zone in aws.world.zones["public"]]
    with refused("already exists"):
        change(aws, zone, "CREATE", **record)
    with refused("HostedZoneNotEmpty"):
        aws.route53.delete_hosted_zone(Id=zone)
    aws.ec2.modify_vpc_attribute(VpcId=aws.vpc_id, EnableDnsHostnames={"Value": False})
    assert aws.world.zones[aws.vpc_id] == []
    change(aws, zone, "DELETE", **record)
    aws.route53.delete_hosted_zone(Id=zone)


def test_a_delegation_resolves_though_another_cloud_holds_the_parent_too(aws):
    def ask(name):
        other = [Zone("example.com", (Record("other.example.com", "A", 60, "192.0.2.2"),))]
        return zones.resolve_public(zones.combine([other, aws.world.zones["public"]]), name, "A").status

    (parent,) = aws.route53.list_hosted_zones_by_name(DNSName="example.com")["HostedZones"]
    made = aws.route53.create_hosted_zone(Name="k.example.com", CallerReference="k")
    address = {"Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
    change(aws, made["HostedZone"]["Id"], "CREATE", Name="www.k.example.com", **address)
    assert ask("www.k.example.com") == "NXDOMAIN"
    servers = [{"Value": server} for server in made["DelegationSet"]["NameServers"]]
    change(aws, parent["Id"], "CREATE", Name="k.example.com", Type="NS", TTL=60, ResourceRecords=servers)
    assert ask("www.k.example.com") == ask("other.example.com") == "NOERROR"
    listed = [item["name"] for item in aws.cloud.inventory() if item["type"].startswith("dns-")]
    assert sorted(listed) == [*["k.example.com"] * 5, "www.k.example.com"]


def role_credentials(aws, name, profile):
    aws.launch(name, IamInstanceProfile=profile)
    endpoint = eventually(lambda: aws.world.booted.get(name)).environment["AWS_EC2_METADATA_SERVICE_ENDPOINT"]
    host, path = endpoint.removeprefix("http://"), f"/latest/meta-data/iam/security-credentials/{name}"
    ask = aws.sites.find(host)
    assert ask(Request("GET", host, path, {})).status == 401
    token = ask(Request("PUT", host, "/latest/api/token", {"x-aws-ec2-metadata-token-ttl-seconds": "60"})).body
    headers = {"x-aws-ec2-metadata-token": token.decode()}
    assert ask(Request("GET", f"guess.{METADATA_DOMAIN}", path, headers)).status == 404
    return json.loads(ask(Request("GET", host, path, headers)).body)


def test_a_profile_may_do_what_its_policy_in_force_allows(aws):
    aws.world.faults.inject("iam-never", {})
    allow = {"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"}
    found = role_credentials(aws, "node", aws.profile("node", allow, allow | {"Effect": "Deny", "Action": "ec2:*Vpcs"}))
    keys = {"aws_access_key_id": found["AccessKeyId"], "aws_session_token": found["Token"]}
    ec2 = aws.client("ec2", **keys, aws_secret_access_key=found["SecretAccessKey"])
    with refused("no identity-based policy allows"):
        ec2.describe_instances()
    aws.world.faults.clear()
    ec2.describe_instances()
    with refused("denies it"):
        ec2.describe_vpcs()
    with refused("UnauthorizedOperation"):
        ec2.allocate_address()
    with refused("AuthFailure"):
        aws.client("ec2", **keys, aws_secret_access_key="wrong").describe_instances()
    untrusting = aws.profile("other", allow, trusted="lambda.amazonaws.com")
    assert role_credentials(aws, "other", untrusting)["Code"] == "AssumeRoleUnauthorizedAccess"
    assert {"role", "instance-profile"} < {item["type"] for item in aws.cloud.inventory()}


def test_a_request_that_is_sent_twice_acts_once_only_with_a_token(aws):
    aws.ec2.meta.events.register_first("before-send", lambda request, **_: aws.send(request) and None)
    aws.ec2.allocate_address()
    aws.launch("once", ClientToken="token")
    assert (len(aws.world.leased), len(aws.world.ports)) == (2, 1)
    with refused("IdempotentParameterMismatch"):
        aws.launch("other", ClientToken="token")
