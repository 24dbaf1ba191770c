"""Where the teardown steps stand in the graph that the real program registers on AWS."""

import json

from tests.support.aws_kubeadm import before, cloud, prod
from tests.support.graph import at_destroy, rounds


def test_a_protected_guard_that_needs_no_cloud_resource_goes_before_all_of_them():
    made = set(cloud(prod()))
    early = {node for node in at_destroy(prod()) if node.protect and not prod().before(node) & made}
    by_height = rounds(prod())
    deepest = max(height for height, nodes in by_height.items() if made.intersection(nodes))
    assert any(early.intersection(nodes) for height, nodes in by_height.items() if height > deepest)


def test_the_sweep_runs_between_the_hosts_and_the_network():
    sweep = prod().command("aws-prod-sweep")
    for node in cloud(prod()):
        if node.type.endswith((":Instance", ":LoadBalancer", ":TargetGroup")):
            assert sweep in prod().before(node), node.name
        elif node.type.endswith((":Subnet", ":SecurityGroup", ":InternetGateway")):
            assert node in before("sweep"), node.name


def test_balancers_do_not_wait_for_nat_which_still_outlasts_the_sweep():
    height = {node: level for level, nodes in rounds(prod()).items() for node in nodes}
    way_out = {*prod().of_type(":NatGateway"), *prod().of_type(":Route")}
    assert max(height[node] for node in way_out) < height[prod().command("aws-prod-sweep")]
    assert all(way_out <= prod().before(host) for host in prod().of_type(":Instance"))
    assert not any(
        prod().before(it).intersection(prod().of_type(":NatGateway")) for it in prod().of_type(":LoadBalancer")
    )


def test_volumes_are_tagged_with_the_vpc_that_the_sweep_looks_for():
    footprint = json.loads(prod().command("aws-prod-sweep").inputs["stdin"])["input"]
    assert f'"slipway-vpc": "{footprint["vpc_id"]}"' in prod().command("aws-prod-volume-driver-chart").inputs["stdin"]
    assert footprint["parent_zone_id"]
