"""The emulated EKS with a real control plane and a real node, seen through its public endpoint."""

import json
import subprocess
from types import SimpleNamespace

from localcloud.kube import images, pki
from localcloud.net import addresses
from localcloud.net.namespaces import inside
from tests.support.localcloud.kube import eventually
from tests.support.localcloud.world import in_world

POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKS{}Policy"
CLAIM = {"storageClassName": "ebs-csi-default-sc", "accessModes": ["ReadWriteOnce"]}
POD = {
    "volumes": [
        {
            "name": "data",
            "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM | {"resources": {"requests": {"storage": "1Gi"}}}}},
        }
    ],
    "containers": [
        {
            "name": "app",
            "image": images.BUSYBOX,
            "command": ["sleep", "inf"],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        }
    ],
}


def with_a_way_out(world):
    from tests.support.localcloud.aws import Aws

    web = world.web
    aws = Aws(world).vpc()
    web.serve("ec2.*.amazonaws.com", aws.sites.find("ec2.any.amazonaws.com"), zone="internet")
    aws.route(public := aws.subnet(9, "a"), GatewayId=aws.internet_gateway())
    made = aws.ec2.create_nat_gateway(SubnetId=public, AllocationId=aws.ec2.allocate_address()["AllocationId"])
    for subnet in aws.subnets:
        aws.route(subnet, NatGatewayId=made["NatGateway"]["NatGatewayId"])
    return aws


@in_world
def test_an_editor_runs_a_pod_with_a_volume_in_one_namespace(world):
    aws = with_a_way_out(world)
    from tests.support.localcloud import eks as eks_rig

    eks_rig.eventually = lambda condition: eventually("EKS settles", condition) or condition()
    eks = eks_rig.Eks(aws)
    before, editor = eks.kinds(), eks.role("editor", "ec2")
    network = eks.network(endpointPublicAccess=True, publicAccessCidrs=[f"{addresses.OPERATOR}/32"])
    cluster = eks.cluster(resourcesVpcConfig=network, bootstrapSelfManagedAddons=False)
    server = {"server": cluster["endpoint"], "certificate-authority-data": cluster["certificateAuthority"]["data"]}
    config = world.directory / "kubeconfig"
    config.write_bytes(pki.kubeconfig(server, {"token": eks.token(editor)}))

    def kubectl(*arguments, source=addresses.OPERATOR):
        argv = [world.toolchain.bin / "kubectl", f"--kubeconfig={config}", *arguments]
        with inside(world.fabric.visitor(source)):
            done = subprocess.run(argv, env={"HOME": str(world.directory)}, capture_output=True, text=True, timeout=60)
        return SimpleNamespace(ok=not done.returncode, said=done.stdout + done.stderr)

    assert "Unauthorized" in kubectl("get", "--raw=/api").said
    entry = {"clusterName": eks_rig.NAME, "principalArn": editor}
    eks.api.create_access_entry(**entry)
    scope = {"type": "namespace", "namespaces": ["default"]}
    eks.api.associate_access_policy(**entry, policyArn=POLICY.format("Edit"), accessScope=scope)
    for name in ("vpc-cni", "kube-proxy", "eks-pod-identity-agent"):
        eks.addon(name)
    eks.addon("coredns", "DEGRADED")
    eks.group(scalingConfig={"minSize": 1, "maxSize": 1, "desiredSize": 1})
    identity = [{"serviceAccount": "ebs-csi-controller-sa", "roleArn": eks.role("ebs", "pods.eks")}]
    values = json.dumps({"defaultStorageClass": {"enabled": True}})
    eks.addon("aws-ebs-csi-driver", podIdentityAssociations=identity, configurationValues=values)
    eks.addon_is("coredns", "ACTIVE")

    assert "Forbidden" in kubectl("get", "pods", "--namespace=kube-system").said
    assert not kubectl("get", "--raw=/api", source="192.0.2.7").ok
    started = kubectl("run", "app", f"--image={images.BUSYBOX}", f"--overrides={json.dumps({'spec': POD})}")
    assert started.ok, started.said
    lookup = ("nslookup", "-type=a", "kubernetes.default.svc.cluster.local")
    eventually("the pod runs, and has DNS", lambda: "172.20.0.1" in kubectl("exec", "app", "--", *lookup).said)
    assert "volume" in eks.kinds()
    kubectl("delete", "pod/app", "--grace-period=1")
    eventually("the volume goes", lambda: "volume" not in eks.kinds())
    eks.remove()
    assert [kind for kind in eks.kinds() if kind != "role"] == [kind for kind in before if kind != "role"]
