"""Each shipped stack's graph, from the real program under Pulumi's mocks."""

from unittest.mock import patch

from slipway.config.model import Config
from slipway.platforms.parse import parse
from slipway.runtime.state import State
from tests.support import graph
from tests.support.loopback import only_loopback, own_address
from tests.support.offline import no_machines, no_public_dns

STACKS = ("dev", "prod", "aws-dev", "aws-prod", "eks", "okd", "metal")


def config_of(stack: str) -> Config:
    config = parse(graph.stack_keys(stack)).config
    assert config, f"{stack} is not a valid stack"
    return config


def graph_of(stack: str, state: State | None = None, **changes: object) -> graph.Graph:
    """The program's warnings about the shipped stacks' placeholders are dropped."""
    with only_loopback(), own_address(), no_public_dns(), no_machines(), patch("pulumi.log.warn"):
        return _build(stack, state, changes)


def _build(stack: str, state: State | None, changes: dict[str, object]) -> graph.Graph:
    # Imported here, so that a process that is measured loads one cloud's SDK.
    keys, platform = graph.stack_keys(stack, **changes), config_of(stack).platform.name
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
