"""Preflight on OCI, as a user meets it. No cluster is built."""

import json

import pytest

from localcloud.oci.images import Image
from localcloud.oci.tenancy import COMPARTMENT_ID, HOME_REGION
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def checked(stage, *flags):
    """The exit status, and the checks that found an error or could not run."""
    result = stage.slipway("check", "--online", "--json", *flags, check=False)
    problems = json.loads(result.stdout)["problems"]
    failed = {problem["check"] for problem in problems if problem["severity"] == "error"}
    return result.returncode, failed, {it["check"] for it in problems if "could not run" in it["message"]}


def test_faults_are_named_together_and_before_anything_is_created():
    with staged("dev") as stage:
        with stage.editing_config() as config:
            config["slipway:account"] = {"ociCompartmentId": COMPARTMENT_ID}
            config["oci:configFileProfile"] = "read-only"
        previewed = stage.pulumi("preview").stdout
        assert "to create" in previewed
        assert "may not create and delete" in previewed

        with stage.editing_config() as config:
            sound = {key: config[key] for key in ("slipway:pools", "slipway:network")}
            pool = config["slipway:pools"]["default"]
            config["oci:configFileProfile"] = "no-iam"
            config["slipway:pools"] = {"a": pool | {"image": Image("marketplace").id(HOME_REGION)}}
            config["slipway:network"] = {"zones": ["AD-1", "AD-2"]}
            config["slipway:dns"] = {"baseDomain": "example.org"}
        stage.localcloud("fault", "oci-limits", "vcn-count=0")
        stage.localcloud("fault", "oci-shape-missing", "zones=1")
        stage.localcloud("fault", "throttle")
        assert checked(stage)[:2] == (1, {"permissions", "quotas", "zones", "images", "delegation"})
        refused = stage.up("--skip-preview", check=False)
        assert refused.returncode != 0
        assert "Traceback" not in refused.stdout
        for words in ("dynamic group", "needed 1, used 0, limit 0", "Marketplace", "but not in", "no public zone"):
            assert words in refused.stdout
        assert stage.inventory() == []

        with stage.editing_config() as config:
            config |= sound | {"slipway:dns": {"baseDomain": "k8s.example.com", "parentZone": "example.com"}}
            del config["oci:configFileProfile"]
        assert checked(stage, "--skip", "quotas") == (0, set(), set())
        stage.localcloud("fault", "oci-deny", "types=resource-availability")
        assert checked(stage) == (0, set(), {"quotas"})
