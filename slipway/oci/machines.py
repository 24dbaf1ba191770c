"""What OCI says of an instance that SSH does not reach."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from typing import Any, Literal

from slipway.firewall import ANYWHERE
from slipway.gates.wait import GateFailed, Never, NotYet, Observation, Ready, wait
from slipway.machines import MachineFacts
from slipway.oci.api import Api, OciError, calling, every, found
from slipway.oci.credentials import OciSettings
from slipway.runtime.report import SILENT

_STATES: dict[str, Literal["starting", "running", "stopped", "gone"]] = {
    "RUNNING": "running",
    "STOPPING": "stopped",
    "STOPPED": "stopped",
    "TERMINATING": "gone",
    "TERMINATED": "gone",
}
_SSH = 22
_CAPTURE_SECONDS = 12
_CONSOLE_BYTES = 1024 * 1024  # All that OCI keeps.


@dataclass(frozen=True)
class _Attachment:
    vnic: Any
    subnet: Any
    sources: list[str]  # The ranges and groups whose SSH it lets in.
    destinations: list[str]  # Those to which it lets SSH out.

    def among(self, peers: list[str]) -> bool:
        address = IPv4Address(self.vnic.private_ip)
        in_range = any(address in IPv4Network(cidr, strict=False) for cidr in _ranges(peers))
        return in_range or not set(peers).isdisjoint(self.vnic.nsg_ids or ())


def facts(settings: OciSettings, machine_id: str, source_id: str | None) -> MachineFacts:
    api = Api(settings)
    with calling("read the instance"):  # A 404 may be a missing permission, so it does not count as gone.
        instance = api.service("compute").get_instance(machine_id).data
    state = _STATES.get(instance.lifecycle_state, "starting")
    if state != "running":
        return MachineFacts(state, instance.lifecycle_state)
    with suppress(OciError), calling("read the instance's network"):
        if own := _attachment(api, instance):
            other = _attachment(api, api.service("compute").get_instance(source_id).data) if source_id else None
            return MachineFacts(
                state,
                subnet=f"{own.subnet.display_name} ({own.subnet.id})",
                egress=_egress(api.service("network"), own.subnet),
                admitted=other.among(own.sources) and own.among(other.destinations) if other else None,
                ssh_ranges=_ranges(own.sources),
            )
    return MachineFacts(state)


def _ranges(peers: list[str]) -> list[str]:
    return sorted({peer for peer in peers if "/" in peer and ":" not in peer})


def _attachment(api: Api, instance: Any) -> _Attachment | None:
    network, list_attachments = api.service("network"), api.service("compute").list_vnic_attachments
    attached = every(list_attachments, compartment_id=instance.compartment_id, instance_id=instance.id)
    vnics = (network.get_vnic(it.vnic_id).data for it in attached if it.lifecycle_state == "ATTACHED")
    if not (vnic := next((it for it in vnics if it.is_primary), None)):
        return None
    subnet = network.get_subnet(vnic.subnet_id).data
    rules = [rule for rule in _rules(network, vnic, subnet) if _passes_ssh(rule)]
    sources = [source for rule in rules if (source := getattr(rule, "source", None))]
    return _Attachment(vnic, subnet, sources, [to for rule in rules if (to := getattr(rule, "destination", None))])


def _rules(network: Any, vnic: Any, subnet: Any) -> Iterator[Any]:
    """Security groups and security lists add up."""
    for group_id in vnic.nsg_ids or ():
        yield from every(network.list_network_security_group_security_rules, network_security_group_id=group_id)
    for list_id in subnet.security_list_ids:
        listed = network.get_security_list(list_id).data
        yield from (*listed.ingress_security_rules, *listed.egress_security_rules)


def _passes_ssh(rule: Any) -> bool:
    ports = rule.tcp_options and rule.tcp_options.destination_port_range
    return rule.protocol in ("all", "6") and (not ports or ports.min <= _SSH <= ports.max)


def _egress(network: Any, subnet: Any) -> bool | None:
    routes = network.get_route_table(subnet.route_table_id).data.route_rules
    target = next((it.network_entity_id for it in routes if (it.destination or it.cidr_block) == ANYWHERE), None)
    if target is None:
        return False
    if target.startswith("ocid1.internetgateway."):
        gateway = found("read the internet gateway", network.get_internet_gateway, target)
        return bool(gateway.is_enabled) if gateway else None
    if target.startswith("ocid1.natgateway."):
        gateway = found("read the NAT gateway", network.get_nat_gateway, target)
        return not gateway.block_traffic if gateway else None
    return None


def console(settings: OciSettings, machine_id: str) -> str:
    """OCI gives the console only as a capture, which it keeps until that is deleted."""
    compute = Api(settings).service("compute")
    with calling("capture the instance's console"):
        history_id = compute.capture_console_history({"instanceId": machine_id}).data.id

        def captured() -> Observation:
            state = compute.get_console_history(history_id).data.lifecycle_state
            if state == "SUCCEEDED":
                return Ready(state)
            return (Never if state == "FAILED" else NotYet)(f"the capture is {state}", "")

        try:
            wait("console", captured, seconds=_CAPTURE_SECONDS, report=SILENT)
            text = compute.get_console_history_content(history_id, length=_CONSOLE_BYTES).data
        except GateFailed:
            raise OciError(None, "OCI did not finish capturing the console.", "Look at it in OCI's console.") from None
        finally:
            compute.delete_console_history(history_id)
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text or "")
