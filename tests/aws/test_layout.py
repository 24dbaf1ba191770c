"""Addresses, names, firewall rules and the policy, against AWS's limits and Slipway's promises."""

import json
import random
import re
import string
from collections import Counter
from ipaddress import IPv4Network
from itertools import combinations

import pytest

from slipway.aws import firewall, names, policy, subnets
from tests.support.aws import ACCOUNT, PLANE, POOL, REGION, configured

NAT = [f"nat-{slot}" for slot in range(subnets.MAX_ZONES)]
PROD = {
    "controlPlane": PLANE | {"etcd": PLANE},
    "pools": {"work": POOL},
    "access": {"allowedCidrs": ["198.51.100.0/24"], "ingressCidrs": ["0.0.0.0/0"], "publicApi": True},
}


@pytest.mark.parametrize("prefix", range(16, 23))
def test_subnets_fit_and_never_overlap(prefix):
    vpc = IPv4Network(f"10.8.0.0/{prefix}")
    every = [kind(vpc, slot) for kind in (subnets.public, subnets.private) for slot in range(subnets.MAX_ZONES)]
    assert all(subnet.subnet_of(vpc) and subnet.prefixlen <= 27 for subnet in every)  # A classic balancer needs /27.
    assert not any(one.overlaps(other) for one, other in combinations(every, 2))


def test_names_are_within_limits_for_any_cluster():
    chance = random.Random(3)
    middles = ("".join(chance.choices(string.digits + "ab--", k=chance.randrange(31))) for _ in range(300))
    clusters = {"a", "internal", "internal-x", "sg", "sg-1", *(f"a{middle}z" for middle in middles)}
    purposes = ("api", "public-api", "ingress", "http", "https")
    made = [names.balancer_name(purpose, cluster, "vpc-1") for cluster in clusters for purpose in purposes]
    assert all(re.fullmatch(r"(?!internal-)[a-z0-9][a-z0-9-]{0,30}[a-z0-9]", name) for name in made)
    assert len(set(made)) == len(made)
    assert not any(names.group_name(cluster, "worker").startswith("sg-") for cluster in clusters)
    assert names.balancer_name("api", "a", "vpc-1") != names.balancer_name("api", "a", "vpc-2")


def callers(rules, role, port):
    def covers(flow):
        return flow.protocol == "all" or (flow.protocol == "tcp" and flow.ports[0] <= port <= flow.ports[1])

    return {rule.peer for rule in rules if (rule.role, rule.direction) == (role, "INGRESS") and covers(rule.flow)}


@pytest.mark.parametrize("cni", ["flannel", "calico", "none"])
@pytest.mark.parametrize("port", [2379, 2380, 2381])
def test_stacked_etcd_is_for_control_planes_only(cni, port):
    rules = firewall.rules(configured(kubernetes={"version": "1.34", "cni": cni}, pools={"work": POOL}), NAT)
    assert callers(rules, "control-plane", port) == {"control-plane"}


def test_who_reaches_what():
    rules = firewall.rules(configured(**PROD), NAT[:1])
    assert callers(rules, "etcd", 2379) == {"control-plane", "etcd"}
    assert callers(rules, "etcd", 2380) == {"etcd"}
    assert callers(rules, "bastion", 22) == callers(rules, "public-api", 6443) == {"198.51.100.0/24"}
    assert callers(rules, "api", 6443) == {"bastion", "admin", "control-plane", "worker"}
    assert callers(rules, "control-plane", 22) == {"bastion", "control-plane"}
    assert callers(rules, "ingress", 443) == {"0.0.0.0/0", "nat-0"}
    open_to_ranges = {rule.role for rule in rules if rule.direction == "INGRESS" and rule.peer[0].isdigit()}
    assert open_to_ranges == {"bastion", "public-api", "ingress"}


def test_ingress_reaches_the_control_planes_only_when_they_are_the_nodes():
    assert "ingress" in callers(firewall.rules(configured(), NAT), "control-plane", 30080)
    assert "ingress" not in callers(firewall.rules(configured(**PROD), NAT), "control-plane", 30080)


def test_the_longest_lists_fit_in_a_group_and_repeat_nothing():
    ranges = [f"198.51.100.{n}/32" for n in range(50)]
    access = {"allowedCidrs": ranges, "ingressCidrs": ranges[:24], "publicApi": True}
    for nat in (NAT, ranges[:1]):
        rules = firewall.rules(configured(**PROD | {"access": access}), nat)
        assert max(Counter((rule.role, rule.direction) for rule in rules).values()) <= 60
        permissions = {(it.role, it.direction, it.peer, it.flow.protocol, it.flow.ports) for it in rules}
        assert len(permissions) == len({rule.key for rule in rules}) == len(rules)


def test_every_write_is_tied_to_this_cluster():
    document = policy.control_plane(policy.Scope("aws-cn", ACCOUNT, REGION, "c" * 32), "vpc-1")
    assert len(document) < 10240  # IAM's limit for a role's inline policies.
    for statement in json.loads(document)["Statement"]:
        assert not any("*" in action for action in statement["Action"])
        if all(":Describe" in action or action.startswith("iam:") for action in statement["Action"]):
            continue
        assert all(re.match(f"arn:aws-cn:[a-z2]+:{REGION}:", resource) for resource in statement["Resource"])
        scoped = json.dumps([statement.get("Condition"), statement["Resource"]])
        assert re.search("Tag/kubernetes.io/cluster/c{32}|:CreateAction|vpc/vpc-1|ViaService", scoped), statement["Sid"]


def test_a_default_key_for_disks_can_be_used_but_only_by_way_of_ec2():
    statements = json.loads(policy.control_plane(policy.Scope("aws-cn", ACCOUNT, REGION, "demo")))["Statement"]
    when = {action: it["Condition"] for it in statements for action in it["Action"] if action.startswith("kms:")}
    assert {"kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext"} <= when.keys()
    assert all(it["StringEquals"] == {"kms:ViaService": f"ec2.{REGION}.amazonaws.com"} for it in when.values())
    assert when["kms:CreateGrant"]["Bool"] == {"kms:GrantIsForAWSResource": "true"}


def test_every_action_is_an_operation_of_its_service():
    from botocore.session import get_session

    models = {"ec2": ["ec2"], "elasticloadbalancing": ["elb", "elbv2"], "iam": ["iam"], "kms": ["kms"]}
    known = {
        f"{prefix}:{operation}"
        for prefix, services in models.items()
        for service in services
        for operation in get_session().get_service_model(service).operation_names
    } | {"kms:ReEncryptFrom", "kms:ReEncryptTo"}  # The two halves of the operation ReEncrypt.
    statements = json.loads(policy.control_plane(policy.Scope("aws", ACCOUNT, REGION, "demo")))["Statement"]
    assert {action for statement in statements for action in statement["Action"]} <= known
