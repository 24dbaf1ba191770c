"""In a real world: a cluster of one master and one worker forms as OKD's would, and a saved disk boots."""

import json
import os
import subprocess
import time

import yaml

from localcloud import mirror
from localcloud.aws import AwsCloud
from localcloud.errors import LocalcloudError
from localcloud.okd import offer, release
from tests.support.localcloud import aws as aws_rig
from tests.support.localcloud.aws import ANYWHERE, REGION
from tests.support.localcloud.okd import CONFIG
from tests.support.localcloud.world import in_world

DOMAIN = "okd.example.com"
EVERYTHING = {"Effect": "Allow", "Action": "*", "Resource": "*"}


class Aws(aws_rig.Aws):
    """Over the world's network, with a VPC that has a way out."""

    def __init__(self, world):
        mirror.serve(world)
        self.world, self.cloud = world, AwsCloud(world)
        self.cloud.operator_environment(world.directory)
        os.environ["AWS_SHARED_CREDENTIALS_FILE"] = str(world.directory / ".aws/credentials")
        self.session = aws_rig.boto3.Session(region_name=REGION, profile_name="default")
        self.ec2, self.elb, self.iam, self.route53 = map(self.client, ("ec2", "elbv2", "iam", "route53"))
        self.vpc()
        self.route(self.subnets[1], GatewayId=self.internet_gateway())
        nat = self.ec2.create_nat_gateway(
            SubnetId=self.subnets[1], AllocationId=self.ec2.allocate_address()["AllocationId"]
        )
        self.route(self.subnets[0], NatGatewayId=nat["NatGateway"]["NatGatewayId"])
        self.admit(self.open_group, IpProtocol="-1", FromPort=-1, ToPort=-1, IpRanges=[{"CidrIp": ANYWHERE}])

    def client(self, service):
        return self.session.client(service, verify=str(self.world.ca_certificate))

    def on(self, name, script):
        try:
            return self.world.machines.find(name).run(["bash", "-c", script]).stdout.decode().strip()
        except LocalcloudError:
            return ""

    def front(self, ports):
        """One internal balancer under all of the cluster's names. Returns each port's target group."""
        made = self.elb.create_load_balancer(Name="okd", Type="network", Scheme="internal", Subnets=self.subnets[:1])
        (balancer,), groups = made["LoadBalancers"], {}
        for port in ports:
            request = {"Protocol": "TCP", "Port": port, "VpcId": self.vpc_id, "TargetType": "ip"}
            timing = {"HealthCheckIntervalSeconds": 10, "HealthyThresholdCount": 2, "UnhealthyThresholdCount": 2}
            groups[port] = self.elb.create_target_group(Name=f"p{port}", **request, **timing)["TargetGroups"][0][
                "TargetGroupArn"
            ]
            forward = [{"Type": "forward", "TargetGroupArn": groups[port]}]
            self.elb.create_listener(
                LoadBalancerArn=balancer["LoadBalancerArn"], Protocol="TCP", Port=port, DefaultActions=forward
            )
        vpc = {"VPCRegion": REGION, "VPCId": self.vpc_id}
        zone = self.route53.create_hosted_zone(
            Name=DOMAIN, CallerReference="okd", VPC=vpc, HostedZoneConfig={"PrivateZone": True}
        )
        alias = {
            "DNSName": balancer["DNSName"],
            "HostedZoneId": balancer["CanonicalHostedZoneId"],
            "EvaluateTargetHealth": False,
        }
        records = (
            {"Name": f"{name}.{DOMAIN}", "Type": "A", "AliasTarget": alias} for name in ("api", "api-int", "*.apps")
        )
        changes = [{"Action": "CREATE", "ResourceRecordSet": record} for record in records]
        self.route53.change_resource_record_sets(
            HostedZoneId=zone["HostedZone"]["Id"], ChangeBatch={"Changes": changes}
        )
        return groups


def until(what, condition, seconds=240):
    started = time.monotonic()
    while not (found := condition()):
        assert time.monotonic() < started + seconds, what
        time.sleep(2)
    print(f"{what}: {time.monotonic() - started:.0f} s", flush=True)
    return found


def make_files(world):
    offer.install(world, world.directory)
    directory = world.directory / "assets"
    directory.mkdir()
    one = {"controlPlane": {"name": "master", "replicas": 1}, "compute": [{"name": "worker", "replicas": 1}]}
    (directory / "install-config.yaml").write_text(yaml.safe_dump(CONFIG | one | {"publish": "Internal"}))
    subprocess.run([world.directory / "openshift-install", "create", "manifests", "--dir", directory], check=True)
    for file in (*directory.glob("openshift/*machines*"), *directory.glob("openshift/*machine-set*")):
        file.unlink()
    for name, spec in (
        ("dns-02-config.yml", {"baseDomain": DOMAIN}),
        ("ingress-default-ingresscontroller.yaml", {"endpointPublishingStrategy": {"type": "HostNetwork"}}),
    ):
        file = directory / f"manifests/cluster-{name}"
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"spec": spec}))
    subprocess.run(
        [world.directory / "openshift-install", "create", "ignition-configs", "--dir", directory], check=True
    )
    return directory


@in_world
def test_a_cluster_forms_and_outlives_its_bootstrap_machine(world):
    aws = Aws(world)
    files, groups, profile = make_files(world), aws.front((6443, 22623, 443)), aws.profile("node", EVERYTHING)
    owner = f"kubernetes.io/cluster/{json.loads((files / 'metadata.json').read_text())['infraID']}"
    s3 = aws.client("s3")
    s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": REGION})
    s3.put_object(Bucket="files", Key="bootstrap.ign", Body=(files / "bootstrap.ign").read_bytes())
    world.faults.inject("okd-stranger-csr", {})

    def launch(name, data, *ports, **changes):
        tags = [
            {"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": name}, {"Key": owner, "Value": "owned"}]}
        ]
        made = aws.launch(name, ImageId=release.IMPORTED_AMI, UserData=data, TagSpecifications=tags, **changes)
        for port in ports:
            aws.elb.register_targets(TargetGroupArn=groups[port], Targets=[{"Id": made["PrivateIpAddress"]}])
        return made["InstanceId"]

    def console(id):
        return aws.ec2.get_console_output(InstanceId=id).get("Output", "")

    def oc(*words):
        inside = ["nsenter", f"--net={world.machines.find('master').spec.port.netns}", world.directory / "oc"]
        options = [f"--kubeconfig={files}/auth/kubeconfig", f"--cache-dir={files}/cache", "--request-timeout=10s"]
        return subprocess.run([*inside, *options, *words], capture_output=True, text=True).stdout

    def pending():
        return {row.split()[0] for row in oc("get", "csr").splitlines() if row.endswith("Pending")}

    stub = json.dumps({"ignition": {"version": "3.2.0", "config": {"replace": {"source": "s3://files/bootstrap.ign"}}}})
    master = launch("master", (files / "master.ign").read_text(), 6443, 22623, IamInstanceProfile=profile)
    for name, data, words in (("roleless", stub, "403"), ("ubuntu", "#cloud-config", "config is not valid")):
        id = launch(name, data)
        until(name, lambda id=id, words=words: words in console(id) and "emergency mode" in console(id))
    until("the master waits", lambda: "GET error" in console(master))
    bootstrap = launch("bootstrap", stub, 6443, 22623, IamInstanceProfile=profile)
    until("the master boots", lambda: "finished successfully" in console(master))
    until("bootstrap completes", lambda: "complete" in oc("get", "cm/bootstrap", "-n", "kube-system", "-o=yaml"))
    until("bootkube says so", lambda: "bootkube.service complete" in aws.on("bootstrap", "journalctl -u bootkube"))
    assert aws.on("bootstrap", "systemctl is-active ssh && cat ~core/.ssh/authorized_keys").endswith(CONFIG["sshKey"])
    aws.ec2.terminate_instances(InstanceIds=[bootstrap])

    launch("worker", (files / "worker.ign").read_text(), 443, IamInstanceProfile=profile)
    asked = until("a client request", lambda: pending() - {"csr-stranger"})
    assert "worker" not in oc("get", "nodes") and "False" in oc("get", "co/ingress")
    oc("adm", "certificate", "approve", *asked)
    oc("adm", "certificate", "approve", *until("a serving request", lambda: pending() - {"csr-stranger"}))
    until("the operators settle", lambda: "Completed" in oc("get", "clusterversion/version", "-o=yaml"))
    assert pending() == {"csr-stranger"}
    for node in oc("get", "nodes", "-o=name").split():
        until(
            "a kubelet serves", lambda node=node: oc("get", "--raw", f"/api/v1/nodes/{node[5:]}/proxy/healthz") == "ok"
        )
    owned = sorted(it["type"] for it in aws.cloud.inventory() if owner in it["tags"] and it["type"] != "instance")
    assert owned == ["bucket", "user", "user"]


@in_world
def test_a_host_boots_a_saved_disk_as_a_new_instance(world):
    aws = Aws(world)
    script = "#!/bin/sh\napt-get update\nrm /usr/bin/less\nmkdir /var/lib/kept\ncloud-init query instance_id >>/ids\n"
    builder = aws.launch("builder", UserData=script)["InstanceId"]
    first = until("the builder boots", lambda: aws.on("builder", "cat /ids"))
    aws.ec2.stop_instances(InstanceIds=[builder])
    image = aws.ec2.create_image(InstanceId=builder, Name="golden")["ImageId"]
    aws.ec2.terminate_instances(InstanceIds=[builder])
    until(
        "the image is made", lambda: aws.ec2.describe_images(ImageIds=[image])["Images"][0]["State"] == "available", 90
    )
    aws.launch("clone", ImageId=image, UserData="#!/bin/sh\ncloud-init query instance_id >>/ids\n")
    until("the clone boots", lambda: len(set(aws.on("clone", "cat /ids").split()) | {first}) == 2)
    assert aws.on("clone", "ls -d /var/lib/kept /usr/bin/less") == "/var/lib/kept"
    downloads = map(json.loads, (world.directory / "downloads.jsonl").read_text().splitlines())
    assert {entry["machine"] for entry in downloads} == {"builder"}
