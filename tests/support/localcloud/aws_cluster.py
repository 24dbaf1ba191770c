"""What a cluster has in the emulated AWS, with the stand-in controllers running as if on its node."""

import io
import uuid
from urllib.error import HTTPError
from urllib.parse import urlsplit

from localcloud.aws import cloud
from localcloud.kube.provisioner import Order
from localcloud.mirror.programs import aws_api
from localcloud.mirror.programs.aws_balancers import Balancers
from localcloud.mirror.programs.aws_volumes import Volumes
from localcloud.model import Request
from tests.support.localcloud.aws import ANYWHERE, REGION, Aws
from tests.support.localcloud.oci import World, eventually

ZONE = f"{REGION}a"
EVERYTHING = [{"Effect": "Allow", "Action": "*", "Resource": "*"}]


def quiet_aws(directory, monkeypatch):
    """With no delays, and nothing that needs a network."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    monkeypatch.setattr("localcloud.aws.access.USUAL_DELAY", 0)
    monkeypatch.setattr("localcloud.aws.interfaces.USUAL_LINGERING", 0)
    monkeypatch.setattr("localcloud.aws.health.Health._watch", lambda *_: None)  # Its thread would outlive the test.
    monkeypatch.setitem(cloud._MOTO_SETTINGS, "MOTO_IAM_LOAD_MANAGED_POLICIES", "false")
    aws = Aws(World(directory))
    aws.rulesets, aws.timers = {}, []
    monkeypatch.setattr("localcloud.aws.forwarding.load", lambda port, text: aws.rulesets.update({port.address: text}))
    monkeypatch.setattr("localcloud.aws.interfaces._later", lambda _, action: aws.timers.append(action))
    monkeypatch.setattr("localcloud.aws.volumes._serve_kubelet", lambda *_: None)
    monkeypatch.setattr(aws_api, "HOST_ENVIRONMENT", directory / "environment")
    monkeypatch.setattr(aws_api, "_fetch", lambda request: _fetch(aws, request))
    return aws


def _fetch(aws, request):
    url = urlsplit(request.full_url)
    headers = {name.lower(): value for name, value in request.header_items()}
    headers.setdefault("content-type", "application/x-www-form-urlencoded")
    answer = aws.sites.find(url.netloc)(
        Request(request.get_method(), url.netloc, url.path, headers, request.data or b"")
    )
    if answer.status >= 300:
        raise HTTPError(request.full_url, answer.status, "", {}, io.BytesIO(answer.body))
    return answer.body.decode()


def tagged(kind, tags):
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": aws_api.pairs(tags)}]} if tags else {}


def service(name, kind="", port=80):
    annotations = {"service.beta.kubernetes.io/aws-load-balancer-type": kind} if kind else {}
    metadata = {"namespace": "shop", "name": name, "uid": str(uuid.uuid4()), "annotations": annotations}
    return {"metadata": metadata, "spec": {"ports": [{"protocol": "TCP", "port": port, "nodePort": 30000 + port}]}}


class Network:
    """A VPC with one public subnet. `tags` are on all of it."""

    def __init__(self, aws, tags=None):
        self.aws, self.ec2 = aws, aws.ec2
        self.id = self.ec2.create_vpc(CidrBlock="10.0.0.0/16", **tagged("vpc", tags))["Vpc"]["VpcId"]
        place = {"VpcId": self.id, "CidrBlock": "10.0.0.0/24", "AvailabilityZone": ZONE}
        self.subnet = self.ec2.create_subnet(**place, **tagged("subnet", tags))["Subnet"]["SubnetId"]
        gateway = self.ec2.create_internet_gateway(**tagged("internet-gateway", tags))["InternetGateway"]
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway["InternetGatewayId"], VpcId=self.id)
        table = self.ec2.create_route_table(VpcId=self.id, **tagged("route-table", tags))["RouteTable"]["RouteTableId"]
        self.ec2.create_route(RouteTableId=table, DestinationCidrBlock=ANYWHERE, GatewayId=gateway["InternetGatewayId"])
        self.ec2.associate_route_table(RouteTableId=table, SubnetId=self.subnet)

    def group(self, name, tags=None):
        request = {"GroupName": name, "Description": name, "VpcId": self.id}
        return self.ec2.create_security_group(**request, **tagged("security-group", tags))["GroupId"]

    def interface(self, *groups, tags=None, **more):
        request = {"SubnetId": self.subnet, **({"Groups": groups} if groups else {}), **more}
        made = self.ec2.create_network_interface(**request, **tagged("network-interface", tags))
        return made["NetworkInterface"]["NetworkInterfaceId"]

    def instance(self, group, tags, **more):
        request = {"ImageId": self.aws.image(), "InstanceType": "m6i.large", "MinCount": 1, "MaxCount": 1, **more}
        place = {"SubnetId": self.subnet, "SecurityGroupIds": [group]}
        return self.ec2.run_instances(**request, **place, **tagged("instance", tags))["Instances"][0]["InstanceId"]

    def sources(self, group):
        (found,) = self.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
        peers = [peer for rule in found["IpPermissions"] for peer in rule["UserIdGroupPairs"] + rule["IpRanges"]]
        return {peer.get("GroupId") or peer["CidrIp"] for peer in peers}


class Cluster:
    """One node, whose role has `statements`."""

    def __init__(self, network, name, group_name="nodes", tags=None, statements=EVERYTHING):
        self.network, self.name, self.aws = network, name, network.aws
        tags = {f"kubernetes.io/cluster/{name}": "owned", **(tags or {})}
        self.group = network.group(group_name, tags)
        host = f"{name}-{network.id}"
        profile = self.aws.profile(host, *statements)
        self.node = network.instance(self.group, tags | {"Name": host}, IamInstanceProfile=profile)
        self._environment = eventually(lambda: self.aws.world.booted.get(host)).environment
        self.nodes = [{"metadata": {"labels": {}}, "spec": {"providerID": f"aws:///{ZONE}/{self.node}"}}]

    def enter(self):
        aws_api.HOST_ENVIRONMENT.write_text("\n".join(map("=".join, self._environment.items())))
        aws_api._session.cache_clear()

    def expose(self, service):
        """Returns the balancer's host name."""
        self.enter()
        return Balancers().ensure(service, self.nodes)

    def withdraw(self, service):
        self.enter()
        Balancers().delete(service)

    def provision(self, claim, extra_tags=None, **parameters):
        """Returns the ID of the claim's volume."""
        self.enter()
        order = Order(f"pvc-{uuid.uuid4()}", 1, {"metadata": {"namespace": "shop", "name": claim}}, parameters, None)
        return Volumes(self.name, extra_tags or {}).create(order).id

    def terminate(self):
        self.aws.ec2.terminate_instances(InstanceIds=[self.node])
