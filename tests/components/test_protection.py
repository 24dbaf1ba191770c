"""On every platform, a protected stack's destroy meets a failing step first and alone."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from slipway.errors import SlipwayError
from slipway.kubeadm.backup.keys import generate
from slipway.runtime.deletion import Deletion, Protected, refuse_destroy
from slipway.runtime.report import Report
from slipway.runtime.state import Resource, State
from tests.support import aws_kubeadm as aws
from tests.support import eks, graph, netboot
from tests.support import kubeadm_changes as changes
from tests.support.aws import POOL
from tests.support.graph import rounds
from tests.support.okd import World
from tests.support.shipped import graph_of

PROTECTED = {"protect": True, "access": {"allowedCidrs": ["198.51.100.0/24"]}}
ON_KUBEADM = PROTECTED | {"backup": {"to": "s3"}}
SPARE = 8  # Old and new steps form longer chains together than either do alone.


def metal(**changes):
    with patch("slipway.config.secrecy.check", return_value=[]):
        return graph.build(
            graph.stack_keys("metal", protect=True, backup={"to": "/srv/backups", "key": generate()}, **changes)
        )


def installed_rack():
    planes = {f"cp{n}": {"address": f"192.0.2.1{n}", "roles": ["control-plane"]} for n in range(1, 6)}
    hosts = netboot.hosts() | planes
    hosts["node1"] |= {"roles": ["worker", "load-balancer", "dns"]}
    return metal(hosts=hosts, loadBalancer={"virtualIp": "192.0.2.50"})


def upgraded_and_rolled():
    pool = POOL | {"count": 12}
    live = changes.run(State(), **changes.LIVE | ON_KUBEADM | {"pools": {"work": pool}})[1].made
    wanted = changes.EVERYTHING | ON_KUBEADM | {"pools": {"work": pool | {"diskGb": 80}}}
    return changes.run(State(tuple(live)), **wanted)[0]


@pytest.mark.parametrize(
    "build",
    [
        lambda: graph_of("prod"),
        aws.prod,
        eks.full,
        lambda: World().up(**PROTECTED),
        metal,
        installed_rack,
        upgraded_and_rolled,
    ],
    ids=["oke", "aws-kubeadm", "eks", "okd", "metal", "rack", "mid-roll"],
)
def test_the_step_is_made_before_the_platform_and_is_alone_in_the_first_rounds(build):
    built = build()
    by_height, made = rounds(built), list(built.nodes.values())
    (step,) = by_height[max(by_height)]
    assert step.inputs["delete"].endswith(" refuse-destroy")
    assert not step.protect
    holders = ("pulumi:", "slipway:index:Cluster")
    others = [it for it in made if it not in built.before(step) and it is not step and not it.type.startswith(holders)]
    assert made.index(step) < min(map(made.index, others))
    assert max(height for height, nodes in by_height.items() if set(nodes) & set(others)) < max(by_height) - SPARE
    assert next(it for it in built.before(step) if it.name.endswith("-stack-record")).protect


def test_the_chain_never_shrinks_and_an_unprotected_stack_has_none():
    def levels(built):
        return [it for it in built.nodes.values() if "-protection-level-" in it.name]

    assert not levels(graph_of("dev"))
    tall = [Resource("command:local:Command", f"aws-prod-protection-level-{it + 1}", {}) for it in range(100)]
    assert len(levels(aws.prod())) < len(levels(aws.build(aws.prod_keys(), State(tuple(tall))))) == 100


def test_it_refuses_until_the_stacks_record_is_unprotected(monkeypatch):
    record = Resource("command:local:Command", "dev-stack-record", {}, protect=True)
    monkeypatch.setattr(Deletion, "state", lambda _: State((record,)))
    with pytest.raises(SlipwayError, match="is protected"):
        refuse_destroy(Protected(cluster="dev"), Report())
    record = replace(record, protect=False)
    refuse_destroy(Protected(cluster="dev"), Report())
