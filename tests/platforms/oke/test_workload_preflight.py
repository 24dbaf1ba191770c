"""Preflight of workload identity, against the emulated OCI."""

import re

from localcloud.oci.tenancy import TENANCY_ID
from tests.support.oci_sdk import (
    account,  # noqa: F401
    wired,  # noqa: F401
)
from tests.support.oke_preflight import examined, live_state, only

BUILDER = {"oci:configFileProfile": "no-iam"}


def reading(compartment_id):
    permission = {"verb": "read", "resourceType": "objects", "compartmentId": compartment_id}
    return {"serviceAccounts": {"reports": {"namespace": "apps", "ociPermissions": permission}}}


def test_the_right_to_write_the_policy_is_checked_where_it_will_be(cloud):
    problem = only(examined(live_state(), **reading(TENANCY_ID), **BUILDER))
    assert (problem.path, problem.severity) == ("serviceAccounts.reports.ociPermissions", "error")
    (statement,) = re.findall("Allow .* to manage policies in tenancy", problem.fix)
    cloud.create("policies", compartmentId=TENANCY_ID, name="cure", description="-", statements=[statement])
    assert examined(live_state(), **reading(TENANCY_ID), **BUILDER).problems == []


def test_an_unknown_compartment_is_refused(cloud):
    assert "see no compartment" in only(examined(live_state(), **reading("ocid1.compartment.oc1..typo"))).message
