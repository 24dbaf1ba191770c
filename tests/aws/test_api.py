"""Failures of the SDK that come before any call."""

import pytest

from slipway.aws import machines
from slipway.aws.api import AwsError
from slipway.aws.credentials import AwsSettings


def test_a_credential_process_that_fails_is_explained(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[profile broken]\ncredential_process = false\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with pytest.raises(AwsError, match=r"(?s)cannot load AWS credentials.*Log in"):
        machines.states(AwsSettings(region="us-west-2", profile="broken"), ["i-1"])
