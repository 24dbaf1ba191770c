"""A stack's preflight and program, when its nodes name built images."""

from slipway.aws.credentials import AwsSettings
from slipway.platforms.aws_kubeadm.images import marks
from slipway.platforms.aws_kubeadm.preflight import examine
from slipway.preflight.checks import Request
from slipway.runtime.state import State
from tests.support.aws import PLANE, POOL, FakeRegion, configured, keys
from tests.support.aws_kubeadm import build
from tests.support.images import OTHER, bench, running
from tests.support.localcloud.aws import REGION

__all__ = ["bench"]

OTHERS = ["account", "permissions", "quotas", "zones", "machines", "network"]


def preflight(image, state=None, profile=None, skip=OTHERS, plane=PLANE, **settings):
    config = configured(controlPlane=plane | {"image": image}, preflight={"skip": skip}, **settings)
    found = examine(Request(config, AwsSettings(region=REGION, profile=profile), state or State(), "up"))
    return found.plan.release, [f"{it.path}: {it.message}" for it in found.problems if it.severity == "error"]


def test_a_new_cluster_takes_its_images_patch_and_refuses_any_other(bench):
    image = bench.build()
    assert preflight(image) == preflight(image, skip=[*OTHERS, "images"]) == ("v1.34.3", [])
    assert preflight(image, kubernetes={"version": "1.34.3"}) == ("v1.34.3", [])
    assert preflight(bench.cloud.image()) == (None, [])
    for version in ("1.35", "1.34.2", "1.34.30"):
        refusal = f"controlPlane.image: {image} was built for Kubernetes v1.34.3, and kubernetes.version is {version}."
        assert preflight(image, kubernetes={"version": version}) == (None, [refusal])
    _, (refusal,) = preflight(image, plane=PLANE | {"machine": "m7g.large"})
    assert "is x86_64, and m7g.large is arm64" in refusal

    bench.newest = "v1.34.4"
    later = bench.build()
    _, (refusal,) = preflight(image, pools={"more": POOL | {"image": later}})
    assert refusal.startswith(f"pools.more.image: {later} holds Kubernetes v1.34.4, and another image")
    assert preflight(image, running("v1.34.3")) == (None, [])
    _, (refusal,) = preflight(later, running("v1.34.3"))
    assert refusal.endswith("holds Kubernetes v1.34.4, and the cluster runs v1.34.3.")


def test_an_account_that_sees_no_tags_is_held_to_the_same(bench):
    image = bench.build()
    _, (refusal,) = preflight(image, profile="other-account")
    assert f"is not shared with {OTHER}" in refusal
    bench.image("share", image, OTHER)
    assert preflight(image, profile="other-account") == ("v1.34.3", [])
    _, (refusal,) = preflight(image, profile="other-account", kubernetes={"version": "1.35"})
    assert "was built for Kubernetes v1.34.3" in refusal


def test_an_image_that_never_passed_its_check_is_refused(bench):
    bench.killed_build()
    (image,) = [it["id"] for it in bench.listed()["leftovers"] if it["kind"] == "unchecked image"]
    _, (refusal,) = preflight(image)
    assert "has not passed its check" in refusal


def test_a_renamed_copy_is_known_by_its_description():
    name = marks.image_name("v1.34.12", "arm64", marks.new_build_id())
    assert marks.release_of({"Name": "ours", "Description": f"[Copied ami-1 from us-east-1] {name}"}) == "v1.34.12"
    assert marks.release_of({"Name": "kubeadm-v1.34.12-ours"}) is None


def test_the_program_asks_for_the_images_patch_and_not_the_newest():
    class Stocked(FakeRegion):
        def images(self, ids):
            return [{"ImageId": id, "Name": marks.image_name("v1.34.1", "x86_64", "build")} for id in ids]

    made = build(keys(controlPlane=PLANE | {"image": "ami-0000000a"}), State(), Stocked())
    (step,) = [it for it in made.of_type("remote:Command") if it.script == "release"]
    assert (step.name, step.inputs["stdin"].splitlines()[-1]) == ("demo-release-v1.34", "v1.34.1")
