"""The identity gate's diagnosis: the group, its rule or the policy."""

import pytest

from localcloud.oci.tenancy import COMPARTMENT_ID, TENANCY_ID
from slipway import ssh
from slipway.gates.wait import GateFailed, wait
from slipway.hosts import SshHost
from slipway.oci.credentials import OciSettings
from slipway.platforms.oke import policy
from slipway.platforms.oke.probes import ClusterRef, InstancePrincipal
from slipway.runtime.report import Report
from tests.support.localcloud.oci import HOME, OTHER
from tests.support.oci_sdk import (
    account,  # noqa: F401
    wired,  # noqa: F401
)

CLUSTER = "ocid1.cluster.oc1.fra.a"
ADMIN = SshHost(name="admin", address="192.0.2.2", user="ubuntu", private_key="", host_key="")
DEADLINE = 600


@pytest.fixture
def host(cloud, monkeypatch):
    """An admin host that OCI refuses."""
    refused = ssh.Result(1, "", 'ServiceError: {"code": "NotAuthorizedOrNotFound"}')
    monkeypatch.setattr(ssh, "run", lambda *_, **__: refused)
    return cloud.instance()


def probe(host, group, policy_id=None):
    return InstancePrincipal(
        admin=ADMIN,
        cluster=ClusterRef(cluster_id=CLUSTER, region=OTHER),
        instance_id=host["id"],
        compartment_id=COMPARTMENT_ID,
        group=group,
        managed=bool(policy_id),
        policy_id=policy_id,
        operator=OciSettings(region=HOME),
    )


def managed(cloud, host):
    group = cloud.group(policy.matching_rule(host["id"]))
    grant = cloud.policy(*policy.statements(group["id"], COMPARTMENT_ID, CLUSTER))
    return probe(host, group["id"], grant["id"])


def failure(gate):
    """The gate's last words, and the seconds that it took by a clock that only the test moves."""
    now = [0]

    def sleep(_):
        now[0] += 10 if now[0] < 40 else DEADLINE

    with pytest.raises(GateFailed) as raised:
        wait("identity", gate.look, seconds=DEADLINE, report=Report(print), clock=lambda: now[0], sleep=sleep)
    return str(raised.value), now[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("oci-group-deleted", ("GROUP", "does not exist")),
        ("oci-rule-altered", ("RULE", "leaves this host out")),
        ("oci-policy-deleted", ("POLICY", "has been deleted")),
        ("oci-policy-altered", ("POLICY", "to inspect clusters")),
    ],
)
def test_a_managed_principal_that_can_never_work_stops_the_gate_early(cloud, host, fault, words):
    gate = managed(cloud, host)
    cloud.world.faults.inject(fault, {})
    cloud.sign_in(host)
    said, seconds = failure(gate)
    assert [part for part in ("GROUP", "RULE", "POLICY") if part in said] == [words[0]]
    assert words[1] in said
    assert "pulumi up --refresh" in said
    assert seconds <= 30


def test_a_principal_that_is_right_is_waited_for_until_the_deadline(cloud, host):
    said, seconds = failure(managed(cloud, host))
    assert "are right, but not in effect yet" in said
    assert seconds >= DEADLINE


def test_a_statement_that_oci_has_spaced_its_own_way_is_not_altered(cloud, host):
    group = cloud.group(policy.matching_rule(host["id"]))
    (written,) = policy.statements(group["id"], COMPARTMENT_ID, CLUSTER)
    stored = cloud.policy(written.replace(" where", "  where").replace(" = ", "="))
    assert "are right, but not in effect yet" in probe(host, group["id"], stored["id"]).look().saw


@pytest.mark.parametrize("types", ["dynamic-groups", "policies"])
def test_what_the_operator_may_not_read_is_not_taken_for_deleted(cloud, host, types):
    gate = managed(cloud, host)
    cloud.world.faults.inject("oci-deny", {"types": types})
    seen = gate.look()
    assert ("could not be checked" in seen.saw, seen.patience) == (True, None)


def test_an_administrators_group_is_waited_for_while_the_gate_says_what_is_missing(cloud, host):
    def seen():
        observation = probe(host, "Ops").look()
        assert (observation.patience, observation.link) == (None, "identity")
        return observation.saw

    assert "GROUP Ops does not exist" in seen()
    group = cloud.group("instance.id = 'another'", name="ops")
    assert "RULE" in seen()
    rule = f"ANY {{instance.id = 'another', instance.compartment.id = '{COMPARTMENT_ID}'}}"
    cloud.call("PUT", f"dynamicGroups/{group['id']}", {"matchingRule": rule})
    cloud.policy(*policy.statements("ops", COMPARTMENT_ID, "ocid1.cluster.oc1.fra.another"))
    assert "no POLICY" in seen()
    statement = "allow dynamic-group 'Default'/'ops' to manage cluster-family in compartment rehearsal"
    cloud.create("policies", compartmentId=TENANCY_ID, name="above", description="-", statements=[statement])
    assert "not in effect yet" in seen()


def test_a_group_of_another_identity_domain_is_not_called_missing(host):
    assert "could not be checked" in probe(host, "corp/ops").look().saw
