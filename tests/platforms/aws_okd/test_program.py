"""The real program under Pulumi's mocks: what it builds for OKD, what waits for what, and what later runs do."""

import base64
import copy
import json
import re
from functools import cache
from itertools import pairwise

import pulumi
import pytest

from slipway.platforms.aws_okd.installer import Release
from slipway.platforms.aws_okd.spec import InfraRecord
from tests.support.graph import at_destroy, rounds
from tests.support.okd import IMAGE, PULL_SECRET, WORKERS, World

# What an `up` that failed at the bootstrap's gate has not made.
UNFINISHED = ("bootstrap-complete", "remove-bootstrap", "okd-worker-0", "okd-worker-1")


@cache
def _shipped():
    world = World()
    return world, world.up()


@pytest.fixture
def built():
    return _shipped()[1]


@pytest.fixture
def live():
    return copy.copy(_shipped()[0])


@cache
def _stalled():
    world = World()
    return world, world.up(without=UNFINISHED)


@pytest.fixture
def stalled():
    return copy.copy(_stalled()[0])


def instances(built, role):
    return [it for it in built.of_type(":Instance") if it.inputs["tags"]["slipway-role"] == role]


def infra_id(built):
    return json.loads(built.command("okd-infra-id").inputs["stdin"])["infraId"]


def attempt(built):
    return built.command("okd-ignition-files").inputs["triggers"]


def inputs(built):
    return {urn: node.inputs for urn, node in built.nodes.items()}


def refusal(world, **changes):
    with pytest.raises(pulumi.RunError) as refused:
        world.up(**changes)
    return str(refused.value)


def test_the_install_runs_in_order(built):
    chain = ["infra-id", "ignition-files", "infra-sweep", "launch-bootstrap", "first-api", "bootstrap-complete"]
    chain += ["remove-bootstrap", "api", "nodes", "workload-cleanup", "operators", "console", "guard"]
    steps = [built.command(f"okd-{name}") for name in chain]
    for earlier, later in pairwise(steps):
        assert earlier in built.before(later), f"{later.name} does not wait for {earlier.name}"


def test_control_planes_follow_the_launch_and_workers_the_removal(built):
    planes, workers = instances(built, "control-plane"), instances(built, "worker")
    assert (len(planes), len(workers), instances(built, "bootstrap")) == (3, 2, [])
    assert all(built.command("okd-launch-bootstrap") in built.before(it) for it in planes)
    assert all(built.command("okd-remove-bootstrap") in built.before(it) for it in workers)
    assert set(planes) <= built.before(built.command("okd-first-api"))


def test_names_roles_and_the_buckets_safeguards_come_before_the_launch(built):
    earlier = {(it.type.rpartition(":")[2], it.name) for it in built.before(built.command("okd-launch-bootstrap"))}
    assert {("Record", "okd-private-api-int"), ("RolePolicy", "okd-control-plane-bootstrap-config")} <= earlier
    safeguards = {it.type.rpartition(":")[2] for it in built.before(built.command("okd-ignition-files"))}
    assert {"BucketPublicAccessBlock", "BucketServerSideEncryptionConfiguration", "BucketPolicy"} <= safeguards
    (bucket,) = built.of_type(":Bucket")
    assert built.command("okd-infra-id") in built.before(bucket)


def test_the_operators_gate_waits_for_the_way_to_the_console(built):
    targets = [it for it in built.of_type(":TargetGroupAttachment") if "ingress" in it.name]
    assert len(targets) == 4 and set(targets) <= built.before(built.command("okd-operators"))


def test_the_api_servers_may_restart_until_the_operators_have_settled(built):
    assert built.command("okd-operators") in built.before(built.command("okd-api-healthy"))


def test_the_sweep_runs_after_the_nodes_have_gone_and_before_the_network(built):
    sweep = built.command("okd-infra-sweep")
    assert all(sweep in built.before(it) for role in ("control-plane", "worker") for it in instances(built, role))
    assert built.command("okd-sweep") in built.before(sweep)
    assert sweep.step["cluster_id"] == infra_id(built)


def test_no_script_runs_before_its_gates(built):
    assert built.missing_gates() == []


def test_the_infra_id_tags_what_the_cluster_looks_for(built):
    assert re.fullmatch(r"okd-[a-z0-9]{5}", infra_id(built))
    key = f"kubernetes.io/cluster/{infra_id(built)}"
    tagged = {(it.type.rpartition(":")[2], it.inputs["tags"][key]) for it in built.nodes.values() if key in _tags(it)}
    assert tagged == {("Instance", "owned"), ("SecurityGroup", "owned"), ("Subnet", "shared"), ("Zone", "owned")}
    assert not any("kubernetes.io/cluster/okd" in _tags(it) for it in built.nodes.values())


def _tags(node):
    return node.inputs.get("tags", {})


def test_only_nodes_reach_the_config_server(built):
    rules = [it for it in built.of_type(":SecurityGroupIngressRule") if it.inputs.get("fromPort") == 22623]
    assert {it.name.partition("-machine-config-")[::2] for it in rules} == {
        ("okd-api", "from-control-plane"),
        ("okd-api", "from-worker"),
        ("okd-control-plane", "from-api"),
    }
    listeners = {it.name for it in built.of_type(":Listener")}
    assert listeners == {"okd-api-6443", "okd-api-22623", "okd-public-api-6443", "okd-ingress-80", "okd-ingress-443"}


def test_no_host_may_read_the_clusters_credentials(built):
    statements = [it for node in built.of_type(":RolePolicy") for it in json.loads(node.inputs["policy"])["Statement"]]
    (reading,) = [it for it in statements if "s3:" in json.dumps(it["Action"])]
    assert reading["Resource"].endswith("/bootstrap.ign")


def test_a_compact_cluster_has_its_routers_on_the_control_planes():
    built = World().up(pools=None, protect=True)
    targets = {it.name for it in built.of_type(":TargetGroupAttachment") if "ingress-443" in it.name}
    assert targets == {f"okd-ingress-443-control-plane-{index}" for index in range(3)}
    assert "okd-control-plane-router-health-from-ingress" in {it.name for it in built.nodes.values()}
    assert built.command("okd-ignition-files").step["recipe"]["compact"]
    assert built.of_type(":Bucket")[0].protect and built.command("okd-infra-sweep").protect


def test_a_second_run_changes_nothing_and_needs_no_installer(built, live):
    live.release, live.config_is_stored, live.bootstrap_runs = None, False, False
    again = live.up()
    kept = {
        urn: {"create": built.nodes[urn].inputs["create"]} for urn, it in again.nodes.items() if "create" in it.ignored
    }
    assert {urn: it | kept.get(urn, {}) for urn, it in inputs(again).items()} == inputs(built)


def test_a_new_pool_boots_the_clusters_image_and_can_take_the_routers(live):
    live.release = None
    edge = WORKERS | {"ingress": True, "taints": ["edge=yes:NoSchedule"]}
    built = live.up(pools={"worker": WORKERS, "edge": edge})
    assert {it.inputs["ami"] for it in instances(built, "worker")} == {IMAGE}
    targets = {it.name for it in built.of_type(":TargetGroupAttachment") if "ingress-80" in it.name}
    assert targets == {"okd-ingress-80-edge-0", "okd-ingress-80-edge-1"}
    patch = json.loads(built.command("okd-router-placement").inputs["stdin"].rpartition("--patch=")[2])
    assert patch["spec"]["nodePlacement"]["tolerations"] == [
        {"key": "edge", "effect": "NoSchedule", "operator": "Exists"}
    ]


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("pools", {"pools": None}),
        ("dns.wildcard", {"dns": {"baseDomain": "k8s.example.com", "parentZone": "example.com", "wildcard": "w"}}),
        ("kubernetes.podCidr", {"kubernetes": {"podCidr": "10.132.0.0/14"}}),
        ("okd.credentialsMode", {"okd": {"credentialsMode": "Mint"}}),
        ("okd.pullSecret", {"okd": {"pullSecret": PULL_SECRET}}),
    ],
)
def test_what_went_into_the_files_cannot_change_afterwards(live, path, change):
    assert f"{path}: th" in refusal(live, **change)


def test_an_unfinished_install_goes_on_with_its_files(stalled):
    assert attempt(stalled.up()) == attempt(_stalled()[1])


def _aged(world):
    world.hours_left = 11
    world.state = type(world.state)()
    world.up(without=UNFINISHED)


@pytest.mark.parametrize(
    "mishap",
    [
        _aged,
        lambda world: setattr(world, "bootstrap_runs", False),
        lambda world: setattr(world, "config_is_stored", False),
        lambda world: setattr(world, "release", Release("4.22.0", "", "amd64")),
    ],
)
def test_stale_files_are_made_again_under_the_same_infra_id(stalled, mishap):
    mishap(stalled)
    old, id = stalled._attempt(), InfraRecord.find(stalled.state).infra_id
    built = stalled.up()
    assert attempt(built) != [old] and infra_id(built) == id
    data = {base64.b64decode(it.inputs["userDataBase64"]).decode() for it in instances(built, "control-plane")}
    assert data == {f"control-plane of {attempt(built)[0]}"}


def test_a_corrected_setting_makes_new_files(stalled):
    assert attempt(stalled.up(okd={"pullSecret": PULL_SECRET})) != attempt(_stalled()[1])


def test_old_files_stay_once_a_control_plane_serves_although_state_has_no_word_of_it(stalled):
    _aged(stalled)
    old, stalled.health = stalled._attempt(), "healthy"
    assert attempt(stalled.up()) == [old]


def test_a_release_that_does_not_fit_is_refused_with_every_reason():
    world = World()
    world.release = Release("4.20.1", "quay.io/openshift-release-dev/ocp-release@sha256:0", "amd64")
    said = refusal(world, controlPlane={"count": 3, "machine": "m7g.xlarge"}, okd={"manifests": "/nonexistent.yaml"})
    for path in ("okd.pullSecret", "controlPlane.machine", "pools.worker.machine", "okd.manifests"):
        assert f"{path}: " in said


def test_a_guard_that_needs_no_cloud_resource_goes_before_all_of_them(built):
    made = {it for it in built.nodes.values() if it.type.startswith("aws:")}
    early = {it for it in at_destroy(built) if not built.before(it) & made}
    by_height = rounds(built)
    deepest = max(height for height, nodes in by_height.items() if made.intersection(nodes))
    assert any(early.intersection(nodes) for height, nodes in by_height.items() if height > deepest), deepest
