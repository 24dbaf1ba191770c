"""A build: what it makes, what it refuses first, and that it leaves nothing else however it ends."""

import gzip
import json
import os
import re
import signal
import tarfile

import pytest

from localcloud.aws import images
from slipway import ssh
from slipway.platforms.aws_kubeadm.images import plan
from slipway.runtime.state import Resource, State
from tests.support.aws_emulated import calls
from tests.support.images import OTHER, bench, running

__all__ = ["bench"]

RESULT = ["image", "snapshot"]


def wrote(bench):
    return {name for name in calls(bench.cloud) if not name.startswith(("Describe", "Get", "List", "Simulate"))}


def test_it_runs_the_nodes_scripts_checks_the_image_and_leaves_only_that(bench):
    bench.configure(tags={"team": "blue"}, pools={"arm": {"count": 1, "machine": "m7g.large"}})
    result = bench.image("build", "--share", OTHER)
    assert result.code == 0, result.said
    assert bench.held() == RESULT
    (image,) = bench.cloud.ec2.describe_images(Owners=["self"])["Images"]
    assert f"  image: {image['ImageId']}\n" in result.out
    assert re.findall(r"--path (\S+)", result.out) == ["slipway:controlPlane.image"]
    assert all(item["tags"]["team"] == "blue" for item in bench.cloud.cloud.inventory())
    installs = ["setup-aws-control-plane", "install-node"]
    assert [it[1] for it in bench.ran if it[0] == "builder"] == ["sentinel", "release", *installs, "image-seal"]
    assert [it[1] for it in bench.ran if it[0] == "checker"] == ["sentinel", "image-check", *installs]

    asked = {f"ec2:{name}" for name in wrote(bench)}
    assert asked <= plan.needed_actions(own_network=True, sharing=True)


def test_its_machines_admit_only_the_stacks_ranges_and_end_by_themselves(bench):
    seen = {}

    def look(_):
        ours = [{"Name": "tag-key", "Values": ["slipway-build"]}]
        seen["groups"] = bench.cloud.ec2.describe_security_groups(Filters=ours)["SecurityGroups"]
        volumes = bench.cloud.ec2.describe_volumes(Filters=ours)["Volumes"]
        seen["encrypted"] = sorted(it["Encrypted"] for it in volumes)
        seen["user data"] = [gzip.decompress(it.user_data).decode() for it in bench.cloud.world.booted.values()]
        seen["tags"] = {key for item in bench.cloud.cloud.inventory() for key in item["tags"]}

    bench.on["checker", "image-check"] = look
    bench.build()
    ((rule,),) = [group["IpPermissions"] for group in seen["groups"]]
    assert (rule["FromPort"], rule["ToPort"], rule["IpRanges"]) == (22, 22, [{"CidrIp": "198.51.100.0/24"}])
    assert seen["encrypted"] == [False, True]
    assert [bool(re.search(r'--on-active=\d+", "systemctl", "poweroff', it)) for it in seen["user data"]] == [True] * 2
    assert "slipway-cluster" not in seen["tags"]


def test_a_live_stack_gets_its_clusters_patch(bench):
    bench.state = running("v1.34.1")
    assert json.loads(bench.image("build", "--json").out)["kubernetes"] == "v1.34.1"
    assert ("builder", "install-node", "v1.34.1\ncontrol-plane\n") in bench.ran


def test_a_stack_with_hosts_is_told_that_the_image_rolls_them(bench):
    host = {"tags": {"slipway-role": "control-plane"}, "instanceType": "m6i.large", "availabilityZone": "a"}
    host |= {"ami": "ami-1", "rootBlockDevice": {"volumeSize": 50}}
    bench.state = State((Resource("aws:ec2/instance:Instance", "demo-control-plane-0", host),))
    said = bench.image("build").out
    assert "--path slipway:controlPlane.image" in said
    assert "replaces those hosts" in said


def test_a_supplied_network_is_used_and_left_as_it_was(bench):
    cloud = bench.cloud.vpc()
    public = [cloud.subnet(2, "a"), cloud.subnet(3, "b")]
    bench.configure(
        network={"existing": {"id": cloud.vpc_id, "publicSubnets": public, "privateSubnets": cloud.subnets}}
    )
    assert "network.existing.publicSubnets: none is" in bench.image("build").said
    cloud.route(public[1], GatewayId=cloud.internet_gateway())
    before = bench.held()
    bench.fault("aws-deny", action="ec2:CreateVpc")
    bench.build()
    assert bench.held() == sorted(before + RESULT)


def failing(words):
    return lambda _: ssh.Result(1, "", words)


@pytest.mark.parametrize(
    ("host", "script", "instead", "words"),
    [
        ("builder", "install-node", failing("E: no space"), "E: no space"),
        ("builder", "sentinel", lambda _: ssh.Result(0, "failed\nsshd lacks", ""), "set-up failed on builder"),
        ("checker", "image-check", failing("it has no kubelet\nFix: Mend it."), "Fix: Mend it. Then build again."),
        ("checker", "install-node", lambda progress: progress("Installing jq"), "would still download jq"),
    ],
)
def test_a_failure_leaves_its_evidence_and_nothing_in_the_account(bench, host, script, instead, words):
    bench.on[host, script] = instead
    bench.on[host, "gather-host"] = lambda _: ssh.Result(0, "==> system.txt\nup 1 min\n", "")
    result = bench.image("build")
    assert (result.code, result.out, bench.held()) == (1, "", [])
    assert words in result.said
    assert "pulumi up" not in result.said and "slipway ssh" not in result.said
    with tarfile.open(re.search(r"Evidence: (\S+)", result.said)[1]) as bundle:
        assert f"hosts/{host}/system.txt" in bundle.getnames()
    assert not (bench.folder / ".slipway/demo/gates.jsonl").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_build_but_not_its_clean_up(bench, number):
    from slipway.platforms.aws_kubeadm.images import cleanup

    def interrupted(*arguments, remove=cleanup.remove, **options):
        os.kill(os.getpid(), number)
        remove(*arguments, **options)

    before = signal.signal(number, lambda *_: pytest.fail("the build did not take the signal"))
    bench.on["checker", "sentinel"] = lambda _: os.kill(os.getpid(), number)
    bench.patch.setattr(cleanup, "remove", interrupted)
    try:
        assert (bench.image("build").code, bench.held()) == (130, [])
    finally:
        signal.signal(number, before)


def test_a_clean_up_that_is_refused_keeps_the_image_and_names_the_way_on(bench):
    bench.on["checker", "image-check"] = lambda _: bench.fault("aws-deny", action="ec2:DeleteSubnet")
    result = bench.image("build")
    assert result.code == 1 and "  image: ami-" in result.out and "DeleteSubnet" in result.said
    assert "instance" not in bench.held()
    bench.cloud.world.faults.clear()
    assert bench.image("delete", re.search(r"image delete -s demo (build-[^`]+)", result.said)[1]).code == 0
    assert bench.held() == RESULT


def test_an_image_is_kept_although_ec2_does_not_show_its_mark_yet(bench):
    bench.patch.setattr("slipway.platforms.aws_kubeadm.images.marks.is_unchecked", lambda image: True)
    bench.build()
    assert bench.held() == RESULT


@pytest.mark.parametrize(
    ("fault", "flags", "words"),
    [
        ({"kind": "aws-quota", "name": "internet-gateways", "limit": 1, "used": 1}, [], "one more internet-gateway"),
        (None, ["--base", images.UNSUBSCRIBED], "Subscribe to the base image"),
    ],
)
def test_a_refusal_halfway_leaves_nothing(bench, fault, flags, words):
    if fault:
        bench.fault(**fault)
    assert words in bench.image("build", *flags).said
    assert bench.held() == []


def test_what_cannot_work_is_refused_before_anything_is_created(bench):
    for flags, words in [
        (["--machine", "m9z.huge"], "--machine: us-west-2 has no machine type m9z.huge"),
        (["--base", images.UNSHARED], "--base: ami-0bad0000000000001 belongs to another account"),
        (["--base", images.MISNAMED], "is arm64, and m6i.large is x86_64"),
        (["--base", images.WINDOWS], "is a Windows image"),
        (["--base", "ubuntu"], "--base: "),
        (["--share", "12345"], "is no AWS account's ID"),
        (["--share", "123456789012"], "is the image's own account"),
        (["--share", OTHER, "--kms-key", "alias/aws/ebs"], "--kms-key names AWS's own key"),
    ]:
        assert words in bench.image("build", *flags).said
    for action, words in [("ec2:TerminateInstances", "clean-up need"), ("ec2:DescribeSnapshots", "DescribeSnapshots")]:
        bench.fault("aws-deny", action=action)
        assert words in bench.image("build").said
        bench.cloud.world.faults.clear()
    for settings, words in [
        ({"account": {"awsAccountId": OTHER}}, f"but the stack is for {OTHER}"),
        ({"access": {}}, "access.allowedCidrs"),
        ({"platform": "oke"}, "not for oke: its nodes start from Oracle's"),
        ({"platform": "eks"}, "not for eks"),
        ({"platform": "aws-okd"}, "not for aws-okd"),
        ({"platform": "ssh-kubeadm"}, "not for ssh-kubeadm"),
    ]:
        bench.configure(**settings)
        assert words in bench.image("build").said
    assert wrote(bench) == set()


def test_an_account_that_encrypts_with_amazons_key_cannot_share(bench):
    bench.cloud.ec2.enable_ebs_encryption_by_default()
    assert "encrypts every new disk in us-west-2 with AWS's own key" in bench.image("build", "--share", OTHER).said
    assert bench.held() == []
    assert "is encrypted with AWS's own key" in bench.image("share", bench.build(), OTHER).said
