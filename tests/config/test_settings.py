"""What a stack's settings are refused for, offline."""

import pytest

from slipway.platforms.parse import parse
from tests.support import ROOT
from tests.support.config import HOSTS, POOL, SHIPPED, check_file, errors
from tests.support.graph import STACKS, build, stack_keys
from tools import config_reference

PLANE = {"count": 3, "machine": "m6i.large"}
LAB = {name: host | {"address": host["address"].replace("192.0.2", "192.168.40")} for name, host in HOSTS.items()}
WIDE_PODS = {"version": "1.34", "podCidr": "192.168.0.0/16"}
TWO_ETCD = {f"e{number}": {"address": f"10.9.0.{number}", "roles": "etcd"} for number in (1, 2)}


def worker(address):
    return {"hosts": HOSTS | {"x": {"address": address, "roles": "worker"}}}


@pytest.mark.parametrize("stack", SHIPPED)
def test_shipped_stacks_are_valid(stack, tmp_path):
    report = check_file(tmp_path, (STACKS / f"Pulumi.{stack}.yaml").read_bytes())
    assert report["ok"]
    assert report["config"]["name"] == stack


@pytest.mark.parametrize(
    ("stack", "changes", "path", "words"),
    [
        ("dev", {"kubernetes": {"version": 1.3}}, "kubernetes.version", "quotes"),
        ("dev", {"kubernetes": {"version": "1.34", "zones": 3}}, "kubernetes.zones", "Move it to network.zones"),
        ("dev", {"serviceAcounts": {}}, "serviceAcounts", "Did you mean serviceAccounts"),
        ("dev", {"kubernetes": {"version": "1.34", "podCidr": "10.244.0.0/16"}}, "kubernetes.podCidr", "ignored"),
        ("dev", {"kubernetes": {"version": "1.34", "cni": "calico"}}, "kubernetes.cni", "OKE does not offer"),
        ("dev", {"network": {"cidr": "10.96.0.0/16"}}, "kubernetes.serviceCidr", "overlaps network.cidr, 10.96.0.0/16"),
        ("dev", {"network": {"cidr": "10.0.0.1/16"}}, "network.cidr", "10.0.0.0/16"),
        ("dev", {"network": {"cidr": "10.0.0.0/24"}}, "network.cidr", "/16 to /22"),
        ("dev", {"network": {"nat": "perZone"}}, "network.nat", "every zone"),
        ("dev", {"network": {"cidr": "10.0.0.0/22"}, "pools": {"a": POOL | {"count": 20}}}, "network.cidr", "for pods"),
        ("dev", {"access": None}, "access.allowedCidrs", "required"),
        ("dev", {"protect": True, "access": {"allowedCidrs": "0.0.0.0/0"}}, "access.allowedCidrs", "open to the world"),
        (
            "prod",
            {"access": {"allowedCidrs": ["0.0.0.0/1", "128.0.0.0/1"]}},
            "access.allowedCidrs",
            "open to the world",
        ),
        ("dev", {"controlPlane": {"count": 3}}, "controlPlane", "it is for aws-kubeadm"),
        ("dev", {"addons": {"x": {}}}, "addons.x.repository", "no short name"),
        ("dev", {"dns": {"parentZone": "example.com"}}, "dns.parentZone", "no public zone"),
        ("dev", {"dns": {"baseDomain": "notexample.com", "parentZone": "example.com"}}, "dns.parentZone", "not under"),
        ("dev", {"dns": {"wildcard": "*"}}, "dns.wildcard", "DNS label"),
        ("dev", {"pools": {"a": POOL | {"taints": ["k=v:NoSchedule"]}}}, "pools", "without taints"),
        ("dev", {"pools": {"a": POOL | {"taints": ["k=$(id):NoSchedule"]}}}, "pools.a.taints[0]", "not a taint"),
        ("dev", {"pools": {"a": POOL | {"cpus": 3}}}, "pools.a.cpus", "even"),
        ("dev", {"pools": {"a": POOL | {"count": True}}}, "pools.a.count", "whole number"),
        ("dev", {"pools": {"a": POOL, "A": POOL}}, "pools", "differ only in case"),
        (
            "dev",
            {"pools": {"a": POOL | {"labels": {"kubernetes.io/role": "x"}}}},
            "pools.a.labels.kubernetes.io/role",
            "reserved",
        ),
        (
            "dev",
            {"identity": {"existing": "g to manage all-resources in tenancy"}},
            "identity.existing",
            "dynamic group",
        ),
        (
            "dev",
            {"serviceAccounts": {"slipway-admin": {"namespace": "a", "role": "view"}}},
            "serviceAccounts.slipway-admin",
            "taken",
        ),
        ("dev", {"serviceAccounts": {"ci": {"namespace": "a"}}}, "serviceAccounts.ci.role", "required"),
        ("dev", {"serviceAccounts": {"ci": {"namespace": "a", "role": "edit."}}}, "serviceAccounts.ci.role", "not a"),
        ("dev", {"tags": {"slipway-cluster": "x"}}, "tags.slipway-cluster", "Slipway's"),
        ("dev", {"timeouts": {"ssh": 30}}, "timeouts.ssh", "unit"),
        ("aws-dev", {"controlPlane": {"count": 2, "machine": "m6i.large"}}, "controlPlane.count", "majority"),
        ("aws-dev", {"controlPlane": None}, "controlPlane", "required"),
        ("aws-dev", {"pools": {"a": {"count": 1, "machine": "m6i.large", "cpus": 2}}}, "pools.a.cpus", "it is for oke"),
        ("metal", {"kubernetes": {"version": "1.34", "podCidr": "192.0.0.0/16"}}, "hosts.cp1.address", "192.0.0.0/16"),
        ("metal", {"hosts": HOSTS | {"cp2": {"address": "192.0.2.12", "roles": "control-plane"}}}, "hosts", "majority"),
        (
            "metal",
            {"hosts": HOSTS | {"x": {"address": "192.0.2.11", "roles": "worker"}}},
            "hosts.x.address",
            "same address",
        ),
        ("metal", {"network": {"cidr": "10.0.0.0/16"}}, "network", "cannot honour"),
        ("metal", {"hosts": LAB, "kubernetes": WIDE_PODS}, "hosts.cp1.address", "192.168.40.0/24, lies in"),
        ("metal", {"hosts": LAB, "kubernetes": WIDE_PODS}, "hosts.edge.address", "podCidr, 192.168.0.0/16"),
        ("metal", worker("10.96.0.9"), "hosts.x.address", "serviceCidr, 10.96.0.0/16"),
        ("metal", {"loadBalancer": {"address": "10.244.0.9"}}, "loadBalancer.address", "lies in kubernetes.podCidr"),
        ("metal", worker("0.0.0.0"), "hosts.x.address", "no machine"),
        ("metal", worker("ops@10.1.1.1:22"), "hosts.x.address", "settings of their own"),
        ("metal", worker("x.apps.metal.lab.example.com"), "hosts.x.address", "leads to ingress"),
        ("metal", {"hosts": HOSTS | TWO_ETCD}, "hosts", "2 etcd hosts survive no more"),
        ("metal", {"hosts": None}, "hosts", "no control planes"),
        ("metal", {"hosts": list(HOSTS.values())}, "hosts", "no dash"),
        ("metal", {"kubernetes": {"version": "1.34", "podCidr": "10.244.0.0/23"}}, "kubernetes.podCidr", "a /22"),
        ("metal", {"kubernetes": {"version": "1.30"}}, "kubernetes.version", "too old"),
        ("metal", {"dns": {"baseDomain": "cluster.local"}}, "dns.baseDomain", "cluster DNS"),
        ("aws-dev", {"controlPlane": PLANE | {"etcd": PLANE | {"count": 2}}}, "controlPlane.etcd.count", "2 of 2"),
        ("aws-dev", {"controlPlane": PLANE | {"count": 7}}, "controlPlane.count", "does not build"),
        ("aws-dev", {"controlPlane": PLANE | {"zones": 3}}, "controlPlane.zones", "Move it to network.zones"),
        ("aws-dev", {"zones": 3}, "zones", "Move it to network.zones"),
        ("aws-dev", {"zone": 3}, "zone", "Move it to network.zones"),
        ("aws-dev", {"kubernetes.version": "1.35"}, "kubernetes.version", "--path"),
        ("aws-dev", {"kubernetes": {"version": "1.34", "podCIDR": "x"}}, "kubernetes.podCIDR", "mean podCidr?"),
        ("aws-dev", {"name": "n" * 33}, "name", "33 characters"),
        ("dev", {"pools": {"p" * 33: POOL}}, f"pools.{'p' * 33}", "at most 32"),
        ("dev", {"pools": {f"p{n}": POOL | {"count": 1000} for n in range(6)}}, "pools", "Kubernetes supports"),
        ("dev", {"pools": {"a": POOL | {"taints": "k=a:NoExecute, k=b:NoExecute"}}}, "pools.a.taints", "takes one"),
        ("dev", {"pools": {"a": POOL | {"taints": "node.kubernetes.io/x:NoExecute"}}}, "pools.a.taints", "by itself"),
        ("dev", {"pools": {"a": POOL | {"labels": {"k": "a", "k ": "b"}}}}, "pools.a.labels", "case or spaces"),
        ("dev", {"dns": {"baseDomain": f"{'d' * 64}.com"}}, "dns.baseDomain", "has 64 characters"),
        ("dev", {"dns": {"baseDomain": f"{'d' * 60}." * 3 + "com"}}, "dns.baseDomain", "by 6 in all"),
        ("dev", {"dns": {"baseDomain": f"{'d' * 63}." * 4 + "com"}}, "dns.baseDomain", "DNS allows 253"),
        ("dev", {"dns": {"baseDomain": "10.0.0.1"}}, "dns.baseDomain", "not a domain"),
        ("dev", {"dns": {"baseDomain": "corp.internal"}}, "dns.baseDomain", "cannot delegate"),
        ("dev", {"dns": {"baseDomain": "a.oraclevcn.com"}}, "dns.baseDomain", "cloud's own names"),
        ("dev", {"dns": {"baseDomain": "a.com", "parentZone": "dev.a.com"}}, "dns.parentZone", "the stack makes"),
        ("dev", {"dns": {"wildcard": ""}}, "dns.wildcard", "whole zone"),
        ("dev", {"dns": {"wildcard": "svc"}}, "dns.wildcard", "end in .svc"),
        ("dev", {"dns": {"wildcard": "local"}}, "dns.wildcard", "end in .local"),
        ("dev", {"dns": {"wildcard": "api"}}, "dns.wildcard", "API's name"),
        ("dev", {"access": {"allowedCidrs": "0.0.0.0"}}, "access.allowedCidrs", "Everyone is 0.0.0.0/0"),
        ("dev", {"access": {"allowedCidrs": "::/0"}}, "access.allowedCidrs[0]", "IPv6"),
        ("dev", {"kubernetes": {"version": "1.34", "serviceCidr": "10.0.0.0/8"}}, "kubernetes.serviceCidr", "too wide"),
        ("dev", {"network": {"cidr": "169.254.0.0/16"}}, "network.cidr", "reserved"),
        ("dev", {"timeouts": {"ssh": "0s"}}, "timeouts.ssh", "1s to"),
        ("dev", {"preflight": {"skip": "quota"}}, "preflight.skip[0]", "quotas"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(stack, changes, path, words):
    assert words in errors(stack, **changes)[path]


@pytest.mark.parametrize("cni", ["flannel", "calico"])
def test_the_cni_gets_the_same_pod_range_as_kubeadm(cni):
    graph = build(stack_keys("metal", kubernetes=WIDE_PODS | {"cni": cni}))
    assert graph.command("metal-cp1-join").step["cluster"]["pod_cidr"] == "192.168.0.0/16"
    (chart,) = [it for it in graph.nodes.values() if it.script == "helm-release" and it.name.startswith("metal-cni")]
    assert "192.168.0.0/16" in chart.inputs["stdin"]


def test_all_problems_come_at_once():
    found = errors("dev", name="Not a name", network={"cidr": "10.96.0.0/16"}, pools={"a": {"count": -1}}, colour="red")
    assert set(found) == {"name", "kubernetes.serviceCidr", "pools.a.count", "pools.a.machine", "colour"}


def test_a_bad_value_hides_nothing_else_in_its_section():
    found = errors(
        "aws-prod",
        kubernetes={"version": 1.3, "podCidr": "10.30.0.0/16", "colour": "red"},
        network={"cidr": "10.30.0.0/16", "zones": 0},
        dns={"baseDomain": "a b", "wildcard": "svc"},
        access={"allowedCidrs": ["nowhere", "0.0.0.0/0"]},
        controlPlane={"count": 2, "machine": "!"},
        pools={"a": {"count": "many", "machine": "large"}, "b b": PLANE, "c": PLANE | {"diskGb": 10}},
    )
    assert set(found) == {
        *("kubernetes.version", "kubernetes.podCidr", "kubernetes.colour", "network.zones"),
        *("dns.baseDomain", "dns.wildcard", "access.allowedCidrs[0]", "access.allowedCidrs"),
        *("controlPlane.count", "controlPlane.machine"),
        *("pools.a.count", "pools.a.machine", "pools.b b", "pools.c.diskGb"),
    }


@pytest.mark.parametrize(
    ("stack", "changes", "path"),
    [
        ("metal", {"hosts": HOSTS | {"cp1": {"address": "192.0.2.11", "roles": "master"}}}, "hosts.cp1.roles[0]"),
        ("metal", {"hosts": HOSTS | {"x": {"address": "a", "roles": ["node", "ingress"]}}}, "hosts.x.roles[0]"),
        ("metal", worker("10.244.0.9") | {"kubernetes": WIDE_PODS | {"podCidr": "x"}}, "kubernetes.podCidr"),
        ("metal", {"platform": "metal"}, "platform"),
        ("prod", {"dns": {"baseDomain": "a b", "parentZone": "example.com"}}, "dns.baseDomain"),
        ("prod", {"kubernetes": {"version": "1.35", "cni": "flanel", "podCidr": "10.244.0.0/16"}}, "kubernetes.cni"),
        ("dev", {"access": {"allowedCidrs": ["nowhere"]}}, "access.allowedCidrs[0]"),
        ("dev", {"pools": {"A": POOL | {"machine": "!"}}}, "pools.A.machine"),
        ("dev", {"pools": {"a b": POOL}}, "pools.a b"),
        ("aws-dev", {"controlPlane": 3}, "controlPlane"),
    ],
)
def test_one_mistake_is_one_error(stack, changes, path):
    found = parse(stack_keys(stack, **changes)).problems
    assert [it.path for it in found if it.severity == "error"] == [path]


def test_a_provider_key_that_steps_cannot_mirror_is_refused():
    problems = parse(stack_keys("dev") | {"oci:retriesConfigFile": "x", "aws:region": "us-east-1"}).problems
    assert {it.path for it in problems if it.severity == "error"} == {"oci:retriesConfigFile"}


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/config.md").read_text() == config_reference.render(), "run `make docs`"


@pytest.mark.parametrize(
    ("rule", "path", "said"),
    [
        ({"peers": "10.9.0.0/16"}, "[0].ports", "needs its ports"),
        ({"peers": "10.9.0.0/16", "to": "api", "ports": 22}, "[0]", "one TCP port"),
        ({"peers": "database", "ports": 22}, "[0].peers[0]", "neither a range nor a security group"),
        ({"peers": "ocid1.networksecuritygroup.oc1..a", "ports": 22}, "[0].peers", "another cloud"),
        ({"peers": [], "ports": 22}, "[0].peers", "admit nobody"),
        ({"peers": "10.9.0.0/16", "ports": "90-80"}, "[0].ports[0]", "not a port"),
        ({"peers": "10.9.0.0/16", "ports": list(range(1, 70))}, "", "security group needs"),
    ],
)
def test_a_wrong_network_rule_is_the_only_error(rule, path, said):
    (found,) = [it for it in parse(stack_keys("eks", network={"rules": [rule]})).problems if it.severity == "error"]
    assert found.path == f"network.rules{path}"
    assert said in found.message
