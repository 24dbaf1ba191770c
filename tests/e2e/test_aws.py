"""kubeadm on AWS, through its whole life on localcloud: the two shipped stacks, each with its own further proofs."""

import base64
import gzip
import json

import pytest
import yaml

from slipway.keys import generate
from tests.support.e2e import identity
from tests.support.e2e_aws import api_targets, ask_etcd, assert_etcd_is_on, aws, hosts, terminate
from tools.rehearsal import proofs
from tools.rehearsal.secrets import assert_no_cluster_secret, credentials_in
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e

STRANGER = "192.0.2.77"
# Prints those of its ADDRESS:PORT arguments that accept a connection. All are tried at once: a dropped one is slow.
_CONNECT = 'for to; do (timeout 4 bash -c "</dev/tcp/${to/://}" 2>/dev/null && echo "$to") & done; wait'


def balancer(stage, purpose):
    (found,) = [item for item in stage.inventory("load-balancer") if item["name"].startswith(f"{purpose}-")]
    return found


def endpoints(items, *ports, address="privateAddress"):
    return {f"{item[address]}:{port}" for item in items for port in ports}


def reached_from_host(stage, host, tried):
    return set(stage.localcloud("exec", host["name"], "--", "bash", "-c", _CONNECT, "-", *tried).stdout.split())


def reached_from_outside(stage, tried, source=None):
    origin = ["--from", source] if source else []
    return set(stage.localcloud("run", *origin, "--", "bash", "-c", _CONNECT, "-", *tried).stdout.split())


def assert_user_data_holds_no_cluster_secret(stage):
    for host in hosts(stage):
        answer = aws(stage, "ec2", "describe_instance_attribute", InstanceId=host["id"], Attribute="userData")
        header, document = gzip.decompress(base64.b64decode(answer["UserData"]["Value"])).decode().split("\n", 1)
        assert header == "#cloud-config"
        assert credentials_in(document) == set()
        # Its one private key is the host key for the first boot, which the host no longer serves.
        served = stage.localcloud("exec", host["name"], "--", "cat", "/etc/ssh/ssh_host_ed25519_key.pub").stdout
        assert document.count("BEGIN OPENSSH PRIVATE KEY") == 1
        assert served.split()[1] not in document


def writes_through_the_balancer(stage, value):
    change = ["annotate", "--overwrite", "namespace/default", f"written={value}", "--request-timeout=5s"]
    return stage.on_admin("kubectl", *change, check=False).returncode == 0


def leave_a_balancer_as_the_cloud_controller_would(stage):
    """With a target group, and a security group that a rule of the nodes' group names."""
    tags = [{"Key": f"kubernetes.io/cluster/{stage.stack}", "Value": "owned"}]
    (vpc,), groups = stage.inventory("vpc"), {item["name"]: item["id"] for item in stage.inventory("security-group")}
    subnet = next(item["id"] for item in stage.inventory("subnet") if "kubernetes.io/role/elb" in item["tags"])
    described = {"GroupName": "k8s-elb-a1", "Description": "a Service", "VpcId": vpc["id"]}
    tagged = [{"ResourceType": "security-group", "Tags": tags}]
    group = aws(stage, "ec2", "create_security_group", **described, TagSpecifications=tagged)["GroupId"]
    rule = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
    nodes = groups[f"{stage.stack}-control-plane"]
    aws(stage, "ec2", "authorize_security_group_ingress", GroupId=nodes, IpPermissions=[rule])
    aws(stage, "elbv2", "create_target_group", Name="k8s-a1", Protocol="TCP", Port=31000, VpcId=vpc["id"], Tags=tags)
    placed = {"Subnets": [subnet], "SecurityGroups": [group]}
    aws(stage, "elbv2", "create_load_balancer", Name="a1", Type="network", **placed, Tags=tags)


def survives_the_first_control_plane(stage):
    """The first is the hardest case: every other host joined through it."""
    planes = hosts(stage, "control-plane")
    first, *others = addresses = [host["privateAddress"] for host in planes]
    proofs.eventually(lambda: api_targets(stage), dict.fromkeys(addresses, "healthy"))
    assert_etcd_is_on(stage, "control-plane")
    server = stage.on_admin("kubectl", "config", "view", "-o", "jsonpath={..server}").stdout
    assert server == f"https://api-int.{stage.stack}.internal:6443"

    # For the rebuild to find: etcd would take no learner once a member is down.
    ask_etcd(stage, planes[1], "add", json.dumps({"peerURLs": [f"https://{STRANGER}:2380"], "isLearner": True}))
    stage.localcloud("kill", planes[0]["name"])
    proofs.eventually(lambda: api_targets(stage), {first: "unhealthy", **dict.fromkeys(others, "healthy")})
    proofs.eventually(lambda: writes_through_the_balancer(stage, "again"), True)
    assert all(writes_through_the_balancer(stage, attempt) for attempt in range(6))


def rebuilds_lost_hosts_and_takes_edits(stage):
    cluster, planes, key = identity(stage), hosts(stage, "control-plane"), generate().public
    stage.kubectl("delete", "pod/hello", "--namespace=apps", "--wait=false", "--ignore-not-found")
    # As if its join had been cut short at the last moment.
    stage.localcloud("exec", planes[2]["name"], "--", "rm", "/etc/slipway/joined")
    terminate(stage, planes[0], *(hosts(stage, role)[0] for role in ("worker", "admin", "bastion")))
    with stage.editing_config() as config:
        config["slipway:tags"] = {"team": "a"}
        config["slipway:access"] = {"allowedCidrs": ["198.51.100.0/24"], "sshPublicKeys": [key]}
        config["slipway:pools"]["work"] |= {"labels": {"new": "1"}, "taints": ["new=1:PreferNoSchedule"]}
    assert "deleted outside Pulumi" in stage.up("--refresh", "--skip-preview").stdout

    assert identity(stage) == cluster
    assert_etcd_is_on(stage, "control-plane")
    addresses = [host["privateAddress"] for host in hosts(stage, "control-plane")]
    proofs.eventually(lambda: api_targets(stage), dict.fromkeys(addresses, "healthy"))
    assert "bootstrap-token" not in stage.kubectl("get", "secrets", "-n", "kube-system").stdout
    assert {host["tags"]["team"] for host in hosts(stage)} == {"a"}
    assert key in stage.on_admin("cat", ".ssh/operator_keys").stdout
    assert not reached_from_outside(stage, endpoints(hosts(stage, "bastion"), 22, address="publicAddress"), STRANGER)
    assert stage.kubectl("get", "nodes", "-l", "new=1", "-o", "jsonpath={..taints[*].key}").stdout == "new"


def rebuilds_the_first_etcd_host(stage):
    terminate(stage, hosts(stage, "etcd")[0])
    stage.up("--refresh", "--skip-preview")
    assert_etcd_is_on(stage, "etcd")
    urls = [f"https://{host['privateAddress']}:2379" for host in hosts(stage, "etcd")]
    config = stage.kubectl("get", "configmap/kubeadm-config", "-n", "kube-system", "-o", "jsonpath={.data.*}").stdout
    assert yaml.safe_load(config)["etcd"]["external"]["endpoints"] == urls
    for host in hosts(stage, "control-plane"):
        running = stage.localcloud("exec", host["name"], "--", "sh", "-c", "cat /proc/[0-9]*/cmdline || true").stdout
        assert f"--etcd-servers={','.join(urls)}\0" in running


def has_its_cloud(stage):
    nodes = json.loads(stage.kubectl("get", "nodes", "-o", "json").stdout)["items"]
    ids = {node["spec"]["providerID"].rpartition("/")[2] for node in nodes}
    assert ids == {host["id"] for role in ("control-plane", "worker") for host in hosts(stage, role)}
    assert "gp3 (default)" in stage.kubectl("get", "storageclasses").stdout
    controller = stage.kubectl("get", "deployment/ebs-csi-controller", "-n", "kube-system", "-o", "json").stdout
    assert json.loads(controller)["spec"]["template"]["spec"]["hostNetwork"]


def etcd_is_for_control_planes_only(stage):
    planes, workers, members = (hosts(stage, role) for role in ("control-plane", "worker", "etcd"))
    tried = endpoints(members, 22, 2379, 2380, 2381)
    assert reached_from_host(stage, planes[0], tried) == endpoints(members, 2379)
    # The API is there to show that a connection from this host would be seen.
    api = endpoints([balancer(stage, "api")], 6443)
    for host in (*workers, *hosts(stage, "admin")):
        assert reached_from_host(stage, host, tried | api) == api


def nothing_private_is_reachable(stage):
    assert [host["name"] for host in hosts(stage) if host["publicAddress"]] == [f"{stage.stack}-bastion"]
    assert balancer(stage, "api")["publicAddress"] is None
    bastion, api, ingress = hosts(stage, "bastion"), [balancer(stage, "public-api")], [balancer(stage, "ingress")]
    ports = (22, 80, 443, 2379, 6443, 10250, 30080)
    private = endpoints([*hosts(stage), balancer(stage, "api")], 22, 2379, 6443)
    public = endpoints([*bastion, *api, *ingress], *ports, address="publicAddress")
    offered = set().union(
        endpoints(bastion, 22, address="publicAddress"),
        endpoints(api, 6443, address="publicAddress"),
        endpoints(ingress, 80, 443, address="publicAddress"),
    )
    assert reached_from_outside(stage, private | public) == offered
    assert reached_from_outside(stage, private | public, STRANGER) == set()


def public_api_answers_under_its_name(stage):
    authority = stage.project / "ca.crt"
    first = hosts(stage, "control-plane")[0]["name"]
    authority.write_text(stage.localcloud("exec", first, "--", "cat", "/etc/kubernetes/pki/ca.crt").stdout)
    endpoint = stage.outputs()["apiEndpoint"]
    assert stage.run("curl", "--silent", "--cacert", authority, f"{endpoint}/readyz").stdout == "ok"
    internal = endpoint.replace("//api.", "//api-int.")
    assert "resolve" in stage.run("curl", "--silent", "--show-error", internal, check=False).stderr


def test_dev_takes_writes_without_its_first_control_plane_rebuilds_lost_hosts_and_leaves_nothing():
    with staged("aws-dev") as stage:
        with stage.editing_config() as config:
            config["slipway:pools"] = {"work": {"count": 1, "machine": "m6i.large"}}
        for proof in (proofs.comes_up, *proofs.IN_USE):
            proof(stage)
        assert_no_cluster_secret(stage)
        assert_user_data_holds_no_cluster_secret(stage)
        survives_the_first_control_plane(stage)
        rebuilds_lost_hosts_and_takes_edits(stage)
        has_its_cloud(stage)
        proofs.deployer_is_confined(stage)
        proofs.ingress_reaches_the_pod(stage)
        stage.project = stage.copy_project(stage.project, "colleague")
        stage.pulumi("preview", "--refresh", "--diff", "--expect-no-changes")
        leave_a_balancer_as_the_cloud_controller_would(stage)
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)


def test_prod_keeps_etcd_from_workers_and_everything_private_from_outside():
    with staged("aws-prod") as stage:
        for proof in (proofs.comes_up, *proofs.IN_USE):
            proof(stage)
        assert_no_cluster_secret(stage)
        assert_user_data_holds_no_cluster_secret(stage)
        has_its_cloud(stage)
        etcd_is_for_control_planes_only(stage)
        nothing_private_is_reachable(stage)
        public_api_answers_under_its_name(stage)
        rebuilds_the_first_etcd_host(stage)

        before = stage.inventory()
        assert stage.destroy("--skip-preview", check=False).returncode != 0
        assert stage.inventory() == before
        proofs.goes_down(stage)
        proofs.nothing_is_left(stage)


def make_the_owners_vpc(stage):
    def ec2(operation, **arguments):
        return aws(stage, "ec2", operation, **arguments)

    vpc = {"VpcId": ec2("create_vpc", CidrBlock="10.77.0.0/16")["Vpc"]["VpcId"]}
    ec2("modify_vpc_attribute", **vpc, EnableDnsHostnames={"Value": True})
    gateway = ec2("create_internet_gateway")["InternetGateway"]["InternetGatewayId"]
    ec2("attach_internet_gateway", **vpc, InternetGatewayId=gateway)

    def subnet(cidr, **way_out):
        made = ec2("create_subnet", **vpc, CidrBlock=cidr, AvailabilityZone="us-west-2a")["Subnet"]["SubnetId"]
        table = ec2("create_route_table", **vpc)["RouteTable"]["RouteTableId"]
        ec2("create_route", RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **way_out)
        ec2("associate_route_table", RouteTableId=table, SubnetId=made)
        return made

    public = subnet("10.77.0.0/24", GatewayId=gateway)
    address = ec2("allocate_address", Domain="vpc")["AllocationId"]
    nat = ec2("create_nat_gateway", SubnetId=public, AllocationId=address)["NatGateway"]["NatGatewayId"]
    return {"id": vpc["VpcId"], "publicSubnets": public, "privateSubnets": subnet("10.77.1.0/24", NatGatewayId=nat)}


def test_an_arm64_spot_pool_in_an_existing_vpc_leaves_only_what_the_owner_made():
    with staged("aws-dev") as stage:
        with stage.editing_config() as config:
            config["slipway:network"] = {"existing": make_the_owners_vpc(stage)}
            config["slipway:controlPlane"]["count"] = 1
            config["slipway:pools"] = {"cheap": {"count": 1, "machine": "m7g.large", "spot": True}}
        owners = stage.inventory()
        for proof in (proofs.comes_up, *proofs.IN_USE):
            proof(stage)
        (worker,) = hosts(stage, "worker")
        (described,) = aws(stage, "ec2", "describe_instances", InstanceIds=[worker["id"]])["Reservations"][0][
            "Instances"
        ]
        assert described["InstanceLifecycle"] == "spot"
        assert (
            aws(stage, "ec2", "describe_images", ImageIds=[described["ImageId"]])["Images"][0]["Architecture"]
            == "arm64"
        )
        proofs.goes_down(stage)
        assert stage.inventory() == owners
