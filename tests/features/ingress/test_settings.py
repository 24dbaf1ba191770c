"""What `ingress` makes of each platform's graph and of Traefik's values."""

import json
from dataclasses import replace

import pytest

from slipway.features.ingress import values
from slipway.platforms.parse import parse
from slipway.runtime.state import State
from tests.support import aws_kubeadm, eks, graph
from tests.support.aws import REGION
from tests.support.config import HOSTS, errors, problems
from tests.support.offline import no_machines

NONE = {"controller": "none"}
ISSUED = {"tls": {"issuer": "apps"}, "addons": {"cert-manager": {}}}


def metal(state=None, **settings):
    with no_machines():
        return graph.build(graph.stack_keys("metal", **settings), state=state)


def on_kubeadm(state=None, **settings):
    return aws_kubeadm.build(graph.stack_keys("aws-dev", dns=None, **settings) | {"aws:region": REGION}, state)


def chart_values(built):
    (chart,) = built.named("ingress-traefik-chart$")
    stdin = chart.inputs["stdin"]
    return json.loads(stdin[stdin.rindex("\n") + 1 :])["values"]


def release(**settings):
    return values.release(parse(graph.stack_keys("metal", **settings)).config, {}).values


def verbs(built):
    return {it.verb for it in built.as_state().resources}


def before_the_header(built):
    """The state of a stack whose Traefik takes no PROXY header."""
    return State(
        tuple(
            replace(it, inputs={"stdin": "{}"}) if it.name.endswith("traefik-chart") else it
            for it in eks.state_of(built).resources
        )
    )


@pytest.mark.parametrize("build", [eks.build, on_kubeadm, metal])
def test_without_a_controller_nothing_is_made_for_ingress(build):
    built = build(ingress=NONE)
    assert [it.name for it in built.of_type("") if "ingress" in it.name or it.name.endswith("-apps")] == []
    assert not [it.name for it in built.of_type(":Command") if ".apps." in it.inputs.get("stdin", "") and it.script]


def test_a_live_traefik_is_uninstalled_once_and_a_new_stack_has_no_such_step():
    assert "traefik-remove" not in verbs(eks.build(ingress=NONE))
    removing = eks.build(eks.state_of(eks.shipped()), ingress=NONE)
    assert "traefik-remove" in verbs(removing)
    assert "traefik-remove" in verbs(eks.build(eks.state_of(removing), ingress=NONE))
    assert "traefik-remove" not in verbs(eks.build(eks.state_of(removing)))


def test_only_ingress_s_target_groups_send_the_header_and_traefik_reads_it():
    built = on_kubeadm()
    sending = {int(it.inputs["port"]) for it in built.of_type(":TargetGroup") if it.inputs.get("proxyProtocolV2")}
    assert sending == {30080, 30443}
    assert all(port["proxyProtocol"]["trustedIPs"] for port in chart_values(built)["ports"].values())


def test_a_live_traefik_learns_of_the_header_before_the_load_balancer_sends_it():
    built = eks.build(before_the_header(eks.shipped()))
    order = list(built.nodes.values())
    step = built.command("eks-ingress-proxy-protocol")
    for group in built.of_type(":TargetGroup"):
        assert order.index(step) < order.index(group)
        assert step not in built.before(group)  # Or the group would be deleted before a guard.
    assert "traefik-accept-proxy-protocol" in verbs(eks.build(eks.state_of(built)))
    assert "traefik-accept-proxy-protocol" not in verbs(eks.build(eks.state_of(eks.shipped())))


def test_on_existing_machines_only_haproxy_may_name_a_client():
    found = chart_values(metal())
    assert found["ports"]["web"]["proxyProtocol"] == {"trustedIPs": ["192.0.2.10"]}
    assert found["service"]["spec"] == {"type": "NodePort", "externalTrafficPolicy": "Local"}
    listed = metal().command("metal-host-edge-haproxy").step["data"].splitlines()
    assert [it.split()[3] for it in listed if it.endswith("send-proxy-v2")] == ["192.0.2.21:30080", "192.0.2.21:30443"]


def test_with_a_load_balancer_of_the_user_s_nobody_may():
    hosts = HOSTS | {"edge": HOSTS["edge"] | {"roles": ["bastion", "admin", "dns"]}}
    found = chart_values(metal(hosts=hosts, loadBalancer={"address": "192.0.2.5"}))
    assert "proxyProtocol" not in json.dumps(found)
    assert found["providers"]["kubernetesIngress"]["ingressEndpoint"] == {"ip": "192.0.2.5"}


def test_http_redirects_only_with_a_certificate():
    assert "ports" not in release()
    assert release(**ISSUED)["ports"]["web"]["http"]["redirections"]["entryPoint"]["to"] == "websecure"


def test_the_user_s_values_win_and_keep_the_rest():
    found = release(ingress={"values": {"deployment": {"replicas": 5}}})
    assert found["deployment"]["replicas"] == 5
    assert "lifecycle" in found["deployment"]


def test_the_gateway_has_its_crds_first_and_https_with_a_certificate():
    built = metal(ingress={"gatewayApi": True})
    assert built.command("metal-ingress-gateway-api") in built.before(built.command("metal-ingress-traefik-chart"))
    assert list(chart_values(built)["gateway"]["listeners"]) == ["web"]
    listeners = release(ingress={"gatewayApi": True}, **ISSUED)["gateway"]["listeners"]
    assert listeners["websecure"]["certificateRefs"] == [{"name": "slipway-apps-issued"}]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ({"service": {"spec": {"type": "LoadBalancer"}}}, "service.spec.type"),
        ({"ports": {"web": None}}, "ports.web.nodePort"),
        ({"fullnameOverride": "edge"}, "fullnameOverride"),
    ],
)
def test_values_that_would_cut_traefik_off_are_refused(given, path):
    assert "must stay Slipway's" in errors("eks", ingress={"values": given})[f"ingress.values.{path}"]


def test_settings_for_a_controller_that_is_off():
    assert "nothing would serve" in errors("metal", ingress=NONE, **ISSUED)["tls"]
    assert "ingress.gatewayApi" in [it.path for it in problems("eks", ingress=NONE | {"gatewayApi": True})]
    assert "cannot honour" in errors("okd", ingress=NONE)["ingress.controller"]
