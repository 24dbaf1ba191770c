"""A pool's size, and what its nodes and the hosts are told when they start."""

import base64
import re

import pytest
import yaml

from slipway import user_data
from slipway.config.model import Pool
from slipway.keys import generate
from slipway.platforms.oke import nodes, sizing
from tests.support import graph
from tests.support.oci_mocks import TENANCY, OciMocks
from tests.support.oke import ARM, FIXED, POOL, X86, planned


def pool(**changes):
    return Pool.model_validate(POOL | changes)


@pytest.mark.parametrize(
    ("machine", "cpus", "ocpus", "pods", "addresses"),
    [(X86, None, 1, 31, 32), (X86, 4, 2, 31, 32), (X86, 6, 3, 62, 64), (X86, 10, 5, 110, 114), (ARM, 4, 4, 93, 96)],
)
def test_vcpus_decide_ocpus_and_pods(machine, cpus, ocpus, pods, addresses):
    it = pool(machine=machine, cpus=cpus)
    assert (sizing.ocpus(it), sizing.max_native_pods(it), sizing.pod_addresses_per_node(it)) == (ocpus, pods, addresses)


def test_a_fixed_shape_has_the_pods_that_its_vnics_carry():
    assert planned(pools={"a": POOL | {"machine": FIXED}}).pools["a"].max_native_pods == 93


def taints_in(metadata):
    files = yaml.safe_load(base64.b64decode(metadata["user_data"]))["write_files"]
    return next(file["content"] for file in files if file["path"].endswith("/taints"))


def test_a_plain_pool_is_left_to_oke():
    assert nodes.metadata(pool(labels={"a": "b"})) == {"areLegacyImdsEndpointsDisabled": "true"}


def test_a_pool_that_loses_its_last_taint_keeps_its_script_without_it():
    assert taints_in(nodes.metadata(pool(), has_script=True)) == ""


@pytest.mark.parametrize("changes", [{"diskGb": 100}, {"taints": ["b=c:NoSchedule", "a=b:NoExecute"]}])
def test_a_disk_or_a_taint_takes_a_start_up_script(changes):
    metadata = nodes.metadata(pool(**changes))
    text = base64.b64decode(metadata["user_data"]).decode()
    document = yaml.safe_load(text)
    script = next(file for file in document["write_files"] if [[file["path"]]] == document["runcmd"])
    assert text.startswith("#cloud-config\n")
    assert metadata["areLegacyImdsEndpointsDisabled"] == "true"
    assert re.findall(r"/opc/v\d", script["content"]) == ["/opc/v2"] and "Bearer Oracle" in script["content"]
    assert "oci-growfs" in script["content"]
    assert "--retry-all-errors" not in script["content"], "that came with curl 7.71, and Oracle Linux 8 has 7.61"
    assert taints_in(metadata) == ",".join(sorted(changes.get("taints", [])))


def test_nodes_carry_their_pools_name():
    assert nodes.labels("batch", pool(labels={"team": "a"})) == {"slipway-pool": "batch", "team": "a"}


def test_the_admin_hosts_user_data_fits_in_ocis_metadata():
    key = generate()
    assert len(user_data.host_user_data(user_data.admin_setup("v1.34.2", oci_cli=True), key.public, key)) < 31_000


def test_a_live_pool_loses_imds_v1_in_place_and_says_so_once(caplog):
    def up(state=None):
        caplog.clear()
        return graph.build(graph.stack_keys("dev") | TENANCY, OciMocks(), state)

    first = up()
    (old,) = first.of_type(":NodePool")
    assert old.inputs.pop("nodeMetadata") == {"areLegacyImdsEndpointsDisabled": "true"}
    second = up(first.as_state())
    assert "pools.default: its new nodes will refuse IMDSv1" in caplog.text
    assert second.nodes.keys() == first.nodes.keys()
    up(second.as_state())
    assert "IMDSv1" not in caplog.text
