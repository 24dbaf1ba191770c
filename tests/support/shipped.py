"""The graphs of the shipped OKE and ssh-kubeadm stacks, each built once."""

from functools import cache

from tests.support.graph import build, stack_keys
from tests.support.oci_mocks import TENANCY, OciMocks


@cache
def graph_of(stack):
    return build(stack_keys(stack)) if stack == "metal" else build(stack_keys(stack) | TENANCY, OciMocks())
