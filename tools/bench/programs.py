"""Each shipped stack's graph, from the real program under Pulumi's mocks."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from slipway.config.parse import parse
from tests.support import graph
from tests.support.loopback import only_loopback, own_address

STACKS = ("dev", "prod", "aws-dev", "aws-prod", "eks", "okd", "metal")


def config_of(stack):
    return parse(graph.stack_keys(stack)).config


@contextmanager
def _offline():
    """The shipped stacks' machines and domains are placeholders. The program's warnings about that are dropped."""
    nothing = dict.fromkeys(("_delegation", "_wildcards", "_search_wildcards"), lambda *_: [])
    unchanged = SimpleNamespace(count=lambda request, _: (dict.fromkeys(request.config.hosts, 0), []))
    with (
        only_loopback(),
        own_address(),
        patch.multiple("slipway.preflight.dns", **nothing),
        patch.multiple("slipway.platforms.ssh_kubeadm.preflight", _machines=lambda *_: [], reinstalls=unchanged),
        patch("pulumi.log.warn"),
    ):
        yield


@_offline()
def graph_of(stack, state=None, **changes):
    # Imported here, so that a process that is measured loads one cloud's SDK.
    keys, platform = graph.stack_keys(stack, **changes), config_of(stack).platform
    if platform == "oke":
        from tests.support.oci_mocks import TENANCY, OciMocks

        return graph.build(keys | TENANCY, OciMocks(), state)
    if platform == "eks":
        from tests.support import eks

        return eks.build(state, **changes)
    if platform == "aws-okd":
        from tests.support.okd import World

        return World().up(**changes)
    if platform == "aws-kubeadm":
        from tests.support import aws, aws_kubeadm

        return aws_kubeadm.build(keys | {"aws:region": aws.REGION}, state)
    return graph.build(keys, state=state)
