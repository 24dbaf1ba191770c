"""What a destroy meets first, and what can never set off a clean-up, over the graph that the real program registers."""

import pytest

from tests.support.graph import at_destroy, build, rounds, stack_keys
from tests.support.oci_mocks import TENANCY, OciMocks
from tests.support.shipped import graph_of


@pytest.mark.parametrize("stack", ["dev", "prod"])
def test_each_round_of_cloud_resources_follows_a_guard_that_is_made_before_any_of_them(stack):
    graph = graph_of(stack)
    by_height = rounds(graph)
    cloud = {node for node in graph.nodes.values() if node.type.startswith("oci:")}
    early_guards = {node for node in at_destroy(graph) if not graph.before(node) & cloud}
    heights = [height for height, nodes in by_height.items() if cloud.intersection(nodes)]
    assert heights
    for height in heights:
        above, types = by_height[height + 1], {node.type for node in cloud.intersection(by_height[height])}
        assert early_guards.intersection(above), f"give each of {types} its round in components/oci/teardown.py"
        assert not cloud.intersection(above)
    made = list(graph.nodes.values())
    assert max(map(made.index, early_guards)) < min(map(made.index, cloud))
    assert all(guard.protect == (stack == "prod") for guard in early_guards)


def test_workloads_wait_for_the_step_that_lifts_an_abandoned_fence():
    graph = graph_of("dev")
    opening = graph.command("dev-open")
    assert "slipway-destroy" in opening.inputs["stdin"]
    assert graph.command("dev-workload-cleanup") in graph.before(opening)
    assert opening in graph.before(graph.command("dev-ingress-traefik-chart"))


def test_no_new_host_or_setting_replaces_or_drops_a_step_that_runs_at_destroy():
    class NewHosts(OciMocks):
        def resource_id(self, args):
            return super().resource_id(args) + ("-new" if args.typ.endswith(":Instance") else "")

    edits = {
        "pools": {"other": {"count": 1, "machine": "VM.Standard.E5.Flex"}},
        "access": {"allowedCidrs": ["192.0.2.0/24"]},
        "tags": {"team": "web"},
        "timeouts": {"teardown": "30m"},
        "serviceAccounts": None,
        "protect": True,
    }
    edited = at_destroy(build(stack_keys("dev", **edits) | TENANCY, NewHosts()))
    assert {node.urn for node in edited} == {node.urn for node in at_destroy(graph_of("dev"))}
    assert not any({"create", "update", "triggers"} & node.inputs.keys() for node in edited)


def test_the_steps_keep_the_names_that_stacks_hold():
    """A release that renamed one, or moved it to another parent, would run it in the middle of an `up`."""
    urns = {node.urn.split("::", 2)[2] for node in at_destroy(graph_of("dev")) if "guard" not in node.name}
    assert urns == {f"slipway:index:Oke$command:local:Command::dev-{step}" for step in ("sweep", "workload-cleanup")}
