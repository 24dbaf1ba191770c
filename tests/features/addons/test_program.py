"""The resources that add-ons become on each platform."""

import json
from functools import cache

import pytest

from slipway.features.addons import preflight
from slipway.platforms.parse import parse
from slipway.runtime.state import Resource, State
from tests.support import eks, graph
from tests.support.addons import CHART, SCALED
from tests.support.aws_kubeadm import cloud
from tests.support.graph import at_destroy, rounds
from tests.support.oci_mocks import TENANCY, OciMocks
from tests.support.okd import World
from tests.support.shipped import graph_of

SHORT = dict.fromkeys(("metrics-server", "network-policy", "cluster-autoscaler"), True)


@cache
def on_oke():
    pools = {"default": SCALED, "fixed": {"count": 1, "machine": SCALED["machine"]}}
    account = {"ociCompartmentId": TENANCY["oci:tenancyOcid"]}
    return graph.build(graph.stack_keys("dev", addons=SHORT, pools=pools, account=account) | TENANCY, OciMocks())


@cache
def on_eks():
    pools = {"default": SCALED | eks.POOL}
    addons = SHORT | {"cert-manager": {"version": "v1.19.1-eksbuild.2", "values": {"replicaCount": 2}}}
    return eks.build(addons=addons, pools=pools, tls={"issuer": "apps"})


def wanted(built, stack):
    return {it["name"]: it for it in built.command(f"{stack}-addons-install").step.get("wanted", [])}


def test_with_no_add_ons_the_step_is_there_and_does_not_wait_for_ingress():
    built = graph_of("dev")
    before = built.before(built.command("dev-addons-install"))
    assert built.command("dev-open") in before
    assert built.command("dev-ingress-traefik-chart") not in before


def test_the_step_runs_again_after_any_attempt_and_after_what_charts_need():
    built = on_oke()
    step = built.command("dev-addons-install")
    assert step.inputs["triggers"][-1].endswith("dev-addons-wanted")
    assert (
        built.command("dev-addons-wanted").inputs["triggers"]
        != graph_of("dev").command("dev-addons-wanted").inputs["triggers"]
    )
    assert {
        built.command(it) for it in ("dev-ingress", "dev-service-accounts", "dev-addon-cert-manager")
    } < built.before(step)
    assert step in built.before(built.command("dev-guard"))


def test_oke_installs_its_own_add_ons_and_gives_the_autoscaler_a_workload_identity():
    built = on_oke()
    addons = {it.inputs["addonName"]: it for it in built.of_type(":Addon")}
    assert addons.keys() == {"CertManager", "KubernetesMetricsServer", "ClusterAutoscaler"}
    order = list(built.nodes.values())
    assert order.index(built.command("dev-addon-cert-manager")) < order.index(addons["KubernetesMetricsServer"])
    arguments = {it["key"]: it["value"] for it in addons["ClusterAutoscaler"].inputs["configurations"]}
    assert arguments["authType"] == "workload"
    assert arguments["nodes"].startswith("1:4:") and "default" in arguments["nodes"] and "," not in arguments["nodes"]
    (policy,) = [it for it in built.of_type(":Policy") if "autoscaler" in it.name]
    assert all("request.principal.service_account = 'cluster-autoscaler'" in it for it in policy.inputs["statements"])
    assert list(wanted(built, "dev")) == ["network-policy"]


def test_okes_add_ons_stay_below_a_guard():
    built = on_oke()
    made = {it for it in built.nodes.values() if it.type.startswith("oci:")}
    by_height, early = rounds(built), {it for it in at_destroy(built) if not built.before(it) & made}
    heights = [height for height, nodes in by_height.items() if made.intersection(nodes)]
    assert all(early.intersection(by_height[height + 1]) for height in heights)


def test_eks_installs_its_own_add_ons_and_switches_policy_on_in_its_network():
    addons = {it.inputs["addonName"]: it.inputs for it in on_eks().of_type(":Addon")}
    assert addons["metrics-server"]["configurationValues"] == "{}"
    assert addons["cert-manager"]["addonVersion"] == "v1.19.1-eksbuild.2"
    assert json.loads(addons["cert-manager"]["configurationValues"]) == {"replicaCount": 2}
    assert json.loads(addons["vpc-cni"]["configurationValues"]) == {"enableNetworkPolicy": "true"}
    assert '"false"' in eks.one(eks.shipped(), "Addon", "vpc-cni").inputs["configurationValues"]


def test_the_autoscaler_on_eks_may_resize_only_its_groups_and_has_its_role_before_its_pod():
    built = on_eks()
    statements = json.loads(eks.one(built, "RolePolicy", "autoscaler").inputs["policy"])["Statement"]
    (writing,) = [it for it in statements if "autoscaling:SetDesiredCapacity" in it["Action"]]
    assert [it.rpartition(":")[2] for it in writing["Resource"]] == ["autoScalingGroupName/eks-scaling-group"]
    values = json.loads(wanted(built, "eks")["cluster-autoscaler"]["values"])
    assert values["autoscalingGroups"] == [{"name": "eks-scaling-group", "minSize": 1, "maxSize": 4}]
    assert values["image"]["tag"].startswith(f"v{eks.keys()['slipway:kubernetes']['version']}.")
    association = eks.one(built, "PodIdentityAssociation", "autoscaler")
    assert association.inputs["serviceAccount"] == values["rbac"]["serviceAccount"]["name"]
    assert association in built.before(built.command("eks-addons-install"))
    assert built.command("eks-autoscaling").step["probe"]["groups"] == {"default": "eks-scaling-group"}
    assert built.command("eks-tls").step["probe"]["issuer"] == "apps"


def test_ekss_add_ons_stay_below_its_guard():
    built = on_eks()
    made, by_height = set(cloud(built)), rounds(built)
    early = {it for it in at_destroy(built) if "rung" in it.name}
    deepest = max(height for height, nodes in by_height.items() if made.intersection(nodes))
    assert any(early.intersection(nodes) for height, nodes in by_height.items() if height > deepest)


def test_kubeadm_gets_charts_and_a_gate_on_its_own_calico():
    settings = {
        "kubernetes": {"version": "1.34", "cni": "calico"},
        "addons": {"metrics-server": {}, "network-policy": {}},
    }
    built = graph.build(graph.stack_keys("metal", **settings))
    assert "insecure" not in str(wanted(built, "metal")["metrics-server"])
    assert built.command("metal-ingress") in built.before(built.command("metal-addon-metrics-server"))
    assert built.command("metal-addon-network-policy").step["probe"]["names"] == ["calico-node"]


def test_okd_gives_its_routers_the_certificate_once_its_operators_have_settled():
    built = World().up(addons={"cert-manager": {}}, tls={"issuer": "apps"})
    step, probe = built.command("okd-addons-install"), built.command("okd-tls").step["probe"]
    assert built.command("okd-operators") in built.before(step)
    assert step.step["router_secret"] == probe["secret_name"]
    assert wanted(built, "okd")["slipway-tls"]["namespace"] == probe["namespace"] == "openshift-ingress"


@pytest.mark.parametrize(
    ("live", "addon", "refused"),
    [
        (Resource("aws:eks/addon:Addon", "x", {"addonName": "cert-manager"}), CHART, True),
        (Resource("aws:eks/addon:Addon", "x", {"addonName": "cert-manager"}), {}, False),
        (Resource("command:local:Command", "eks-addons-wanted", {"stdin": '{"cert-manager": "x"}'}), {}, True),
        (Resource("command:local:Command", "eks-addons-wanted", {"stdin": '{"cert-manager": "x"}'}), CHART, False),
    ],
)
def test_a_chart_and_the_clouds_add_on_cannot_swap_in_one_run(live, addon, refused):
    config = parse(eks.keys(addons={"cert-manager": addon})).config
    assert bool(list(preflight.refusals(config, State((live,))))) == refused
