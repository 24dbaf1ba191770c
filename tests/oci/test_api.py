"""Failures of the SDK that come before any call."""

from unittest.mock import patch

import oci
import pytest

from slipway.oci import machines
from slipway.oci.api import OciError
from slipway.oci.credentials import OciSettings


def test_an_instance_principal_that_gets_no_token_is_explained():
    refusal = oci.exceptions.ServiceError(401, "NotAuthenticated", {}, "no")
    with (
        patch("oci.auth.signers.InstancePrincipalsSecurityTokenSigner", side_effect=refusal),
        pytest.raises(OciError, match="sign in"),
    ):
        machines.facts(OciSettings(region="us-ashburn-1", auth="InstancePrincipal"), "ocid1.instance.oc1..a", None)
