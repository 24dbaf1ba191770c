"""Probes that only OCI needs."""

import re
from typing import TYPE_CHECKING

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.gates.probe import Probe
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.oci.api import Api, OciError, read
from slipway.oci.credentials import OciSettings
from slipway.payload import Payload
from slipway.platforms.oke import policy
from slipway.platforms.oke.principal import Principal, Undecided
from slipway.scripts import Script

if TYPE_CHECKING:
    from oci.core.models import VcnDnsResolverAssociation

_COMMAND_NOT_FOUND = 127
# A group or policy that was written a moment ago can be missing from a read.
_IAM_READ_PATIENCE = 15


class Resolver(Probe):
    """OCI makes a VCN's resolver some time after the VCN. Its ID is the gate's value."""

    settings: OciSettings
    vcn_id: str

    def observe(self) -> Observation:
        get = Api(self.settings).network.get_vcn_dns_resolver_association
        try:
            association: VcnDnsResolverAssociation = read("read the VCN's DNS resolver", get, self.vcn_id)
        except OciError as failure:
            if failure.transient or failure.status == 404:
                return NotYet(failure.cause, failure.fix)
            return Never(failure.cause, failure.fix)
        if association.lifecycle_state == "AVAILABLE" and association.dns_resolver_id:
            return Ready("the VCN has its resolver", association.dns_resolver_id)
        return NotYet(f"the VCN's resolver is {association.lifecycle_state}", "Look at the VCN in the OCI console.")


class ClusterRef(Payload):
    cluster_id: str
    region: str


class InstancePrincipal(Probe):
    admin: SshHost
    cluster: ClusterRef
    instance_id: str
    compartment_id: str
    group: str
    managed: bool  # Whether Slipway wrote the group and the policy.
    policy_id: str | None = None
    operator: OciSettings | None = None  # For the home region.

    def observe(self) -> Observation:
        result = ssh.run(self.admin, Script("oke-identity"), self.cluster.model_dump_json())
        if result.status == 0:
            return Ready(f"OCI lets {self.admin} read the cluster and its kubeconfig")
        if result.status == _COMMAND_NOT_FOUND:
            fix = "Its set-up has not finished; see /var/log/slipway-setup.log there."
            return Never(f"{self.admin} lacks a tool: {result.complaint}", fix, link="boot script")
        code = re.search(r'"code": "(\w+)"', result.stderr)
        if not code:
            fix = "Check its route through the service gateway, and its firewall rule to Oracle's services."
            fix += " The CLI says the same when OCI throttles its sign-in."
            return NotYet(f"{self.admin} cannot call OCI: {result.complaint.splitlines()[0][:200]}", fix, link="route")
        return self._diagnosis(code[1])

    def _diagnosis(self, code: str) -> NotYet:
        refused, fix = f"OCI answers {self.admin} with {code}", self._fix()
        # A terminal shows one line for each resource, cut to its width, and whole messages only at the end.
        hint = "" if self.managed else " (Ctrl-C shows what to ask an administrator for; `pulumi up` goes on from here)"
        if not self.operator:
            return NotYet(refused + hint, fix, link="identity")
        ids = (self.instance_id, self.compartment_id, self.cluster.cluster_id)
        try:
            fault = Principal(Api(self.operator), self.group, self.policy_id, *ids).fault()
        except (SlipwayError, Undecided) as failure:
            why = failure.cause if isinstance(failure, SlipwayError) else failure
            saw = f"{refused}{hint}; its group, rule and policy could not be checked: {why}"
            return NotYet(saw, fix, link="identity")
        if fault is None:
            fix = "Wait: a new group can take minutes to apply, and an edited rule an hour. Nothing needs changing."
            saw = f"{refused}: its group, rule and policy are right, but not in effect yet"
            return NotYet(saw, fix, link="identity")
        saw = f"OCI refuses {self.admin}: {fault}{hint}"
        if not self.managed:
            return NotYet(saw, fix, link="identity")
        fix = "Find out who changed it. Then `pulumi up --refresh -s STACK` writes it anew."
        return NotYet(saw, fix, _IAM_READ_PATIENCE, link="identity")

    def _fix(self) -> str:
        if not self.managed:
            asked = policy.instructions(self.group, self.instance_id, self.compartment_id, self.cluster.cluster_id)
            return f"{asked}\nAn edited rule can take an hour to apply."
        return (
            f"IAM does not apply the dynamic group {self.group} and its policy. "
            f"Check in the home region that the group's rule is {policy.matching_rule(self.instance_id)}, that the "
            f'policy says "{policy.statements(self.group, self.compartment_id, self.cluster.cluster_id)[0]}", and '
            "that no deny policy overrides it."
        )
