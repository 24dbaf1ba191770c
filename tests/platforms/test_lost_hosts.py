"""The look for lost hosts runs beside the program. Its warning must still be given."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import pulumi
import pytest

from slipway.config.problems import error
from slipway.runtime.state import State
from tests.support.aws_kubeadm import build, prod, prod_keys


@pytest.mark.parametrize("refused", [False, True])
def test_a_run_warns_of_a_lost_host_once(refused):
    lost = replace(prod().as_state().find("aws:ec2/instance:Instance", "aws-prod-admin"), id="i-1")
    others = [error("machines", "hosts", "it is too small.", "Use another.")] * refused
    with (
        patch("slipway.aws.machines.states", return_value={"i-1": "gone"}),
        patch("slipway.features.access.preflight.notices", return_value=others),
        patch("pulumi.log.warn") as warn,
        pytest.raises(pulumi.RunError, match="too small") if refused else nullcontext(),
    ):
        build(prod_keys(), state=State((lost,)))
    assert sum("deleted outside Pulumi: aws-prod-admin (i-1)" in call.args[0] for call in warn.call_args_list) == 1
