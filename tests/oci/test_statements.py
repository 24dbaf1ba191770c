"""Policy statements and conditions, as administrators write them."""

from types import SimpleNamespace

import pytest

from slipway.oci.iam import Iam, Policy
from slipway.oci.statements import Named, Question, applies, holds

LINEAGE = [Named("ocid1.tenancy.t", ""), Named("ocid1.compartment.a", "Apps"), Named("ocid1.compartment.p", "Prod")]
QUESTION = Question("group", [Named("ocid1.group.g", "Net Admins")], "manage", "vcns", LINEAGE)


@pytest.mark.parametrize(
    ("statement", "depth", "answer"),
    [
        ("ALLOW GROUP 'Default'/'Net Admins' to manage all-resources IN TENANCY", 0, True),
        ("allow group a,  'net admins'\n to manage virtual-network-family in compartment Apps", 0, True),
        ("allow group id ocid1.group.x, id ocid1.group.g to manage vcns in compartment Apps:Prod", 0, True),
        ("allow any-group to manage vcns in compartment Prod", 1, True),
        ("allow any-user to manage vcns in compartment Prod", 2, True),
        ("allow any-user to manage vcns in compartment id ocid1.compartment.a", 0, True),
        ("allow any-user to manage vcns in compartment Prod", 0, False),
        ("allow any-user to manage vcns in compartment Apps:Prod:Below", 0, False),
        ("allow any-user to use vcns in tenancy", 0, False),
        ("allow any-user to manage instance-family in tenancy", 0, False),
        ("allow group 'Other'/'Net Admins' to manage vcns in tenancy", 0, None),
        ("allow dynamic-group 'Net Admins' to manage vcns in tenancy", 0, False),
        ("allow any-user to {VCN_CREATE, VCN_DELETE} in tenancy", 0, None),
        ("allow any-user to manage vcns in tenancy where request.region = 'iad'", 0, None),
        ("allow something that a later IAM accepts", 0, None),
        ("deny any-user to read vcns in tenancy", 0, True),
    ],
)
def test_statements(statement, depth, answer):
    assert applies(statement, depth, QUESTION) is answer


@pytest.mark.parametrize(
    ("condition", "answer"),
    [
        ("ALL {instance.id = 'a,b'}", True),
        ("any {instance.id='x', All {instance.id = /a*/, instance.id != 'x'}}", True),
        ("ANY {tag.a.b.value, instance.id = 'a,b'}", True),
        ("ALL {tag.a.b.value, instance.id = 'x'}", False),
        ("ALL {tag.a.b.value = 'c', instance.id = 'a,b'}", None),
        ("instance.id = 'a.b'", False),
        ("ALL {instance.id = 'a,b'", None),
    ],
)
def test_conditions(condition, answer):
    assert holds(condition, {"instance.id": "a,b"}) is answer


@pytest.mark.parametrize(
    ("statements", "granted"),
    [
        (["Allow any-user to manage vcns in tenancy", "Allow any-user to {VCN_READ} in tenancy"], True),
        (["Allow any-user to manage vcns in tenancy", "Deny any-user to manage vcns in compartment Apps"], None),
        (["Define tenancy other as ocid1.tenancy.o", "Endorse any-user to manage vcns in tenancy other"], False),
    ],
)
def test_statements_add_up(statements, granted):
    iam = SimpleNamespace(policies=lambda _: [Policy("id", "name", statements, 0)])
    assert Iam.decide(iam, QUESTION).granted is granted
