"""What the emulated OCI refuses in networks, instances and DNS, and what it asks of the world."""

import gzip
from base64 import encodebytes

import pytest

from localcloud.model import Record, Route, Rule
from localcloud.oci import user_data
from localcloud.oci.errors import ApiError
from tests.support.localcloud.oci import (
    ALL_SERVICES,
    SERVICES,
    Refused,
    account,  # noqa: F401
    encode,
    eventually,
)

SSH = {"destinationPortRange": {"min": 22, "max": 22}}
METADATA_CALL = b"#!/bin/sh\ncurl http://" + user_data.WELL_KNOWN_ADDRESS + b"/opc/v2/instance\n"


def vcn(oci, **fields):
    return oci.create("vcns", **{"cidrBlock": "10.1.0.0/16"} | fields)


def group(oci):
    return oci.in_vcn("networkSecurityGroups")


def foreign_group(oci):
    return oci.create("networkSecurityGroups", vcnId=vcn(oci)["id"])["id"]


def to_anywhere(oci, gateways):
    return {"destination": "0.0.0.0/0", "networkEntityId": oci.in_vcn(gateways)["id"]}


def to_services(oci):
    gateway = oci.in_vcn("serviceGateways", services=[{"serviceId": oci.get("services")[1]["id"]}])
    return {"destination": ALL_SERVICES, "destinationType": "SERVICE_CIDR_BLOCK", "networkEntityId": gateway["id"]}


def routes(oci, *rules):
    return oci.in_vcn("routeTables", routeRules=rules)


def records(oci, zone, domain, rtype, *values, method="PUT", first=()):
    items = [{"domain": domain, "rtype": rtype, "ttl": 60, "rdata": value} for value in values]
    return oci.call(method, f"zones/{zone}/records/{domain}/{rtype}", {"items": [*first, *items]})


REFUSALS = {
    "between /16 and /30": lambda oci: vcn(oci, cidrBlock="10.0.0.0/8"),
    "not a valid CIDR": lambda oci: oci.subnet("10.0.3.1/24"),
    "reserves": lambda oci: vcn(oci, cidrBlock="198.18.0.0/16"),
    "outside the VCN": lambda oci: oci.subnet("10.1.0.0/24"),
    "overlaps the subnet": lambda oci: oci.subnet("10.0.0.0/23"),
    "15 letters and digits": lambda oci: vcn(oci, dnsLabel="my-vcn"),
    "dnsLabel inner is taken": lambda oci: oci.subnet("10.0.3.0/24", dnsLabel="inner"),
    "MissingParameter .* cidrBlock": lambda oci: oci.in_vcn("subnets"),
    "10 free-form tags": lambda oci: vcn(oci, freeformTags=dict.fromkeys("abcdefghijk", "")),
    "no period or space": lambda oci: vcn(oci, freeformTags={"a.b": ""}),
    "at most 256": lambda oci: vcn(oci, freeformTags={"a": "x" * 257}),
    "404": lambda oci: oci.elsewhere().get(f"vcns/{oci.vcn['id']}"),
    "cannot share a route table": lambda oci: routes(oci, to_anywhere(oci, "internetGateways"), to_services(oci)),
    "needs destinationType": lambda oci: routes(oci, to_services(oci) | {"destinationType": "CIDR_BLOCK"}),
    "already has its one": lambda oci: [oci.in_vcn("internetGateways") for _ in range(2)],
    "protocol must be": lambda oci: oci.add_rule(group(oci), protocol="tcp"),
    "cannot be used with protocol": lambda oci: oci.add_rule(group(oci), protocol="all", tcpOptions=SSH),
    "must ascend": lambda oci: oci.add_rule(group(oci), tcpOptions={"destinationPortRange": {"min": 2, "max": 1}}),
    "of the same VCN": lambda oci: oci.add_rule(
        group(oci), sourceType="NETWORK_SECURITY_GROUP", source=foreign_group(oci)
    ),
    "NotEmulated .* stateless": lambda oci: oci.add_rule(group(oci), isStateless=True),
    "belongs to another VCN": lambda oci: oci.instance({"nsgIds": [foreign_group(oci)]}),
    "prohibited in the private": lambda oci: oci.instance({"assignPublicIp": True}),
    "hostname a is already used": lambda oci: [oci.instance({"hostnameLabel": "a"}) for _ in range(2)],
    "taken, reserved or outside": lambda oci: oci.instance({"privateIp": "10.0.1.1"}),
    "no room": lambda oci: [oci.instance({"subnetId": id}) for id in [oci.subnet("10.0.3.0/30")["id"]] * 2],
    "availability domains": lambda oci: oci.instance(availabilityDomain="Lcld:EU-FRANKFURT-1-AD-1"),
    "not valid for the image": lambda oci: oci.instance(shape="VM.Standard.A1.Flex"),
    "OCPUs from 1 to 94": lambda oci: oci.instance(shapeConfig={"ocpus": 95}),
    "1 to 64 GB": lambda oci: oci.instance(shapeConfig={"ocpus": 1, "memoryInGBs": 65}),
    "not flexible": lambda oci: oci.instance(shape="VM.Standard2.2"),
    "Metadata size": lambda oci: oci.instance(metadata={"user_data": "A" * 32_000}),
    "base64-encoded": lambda oci: oci.instance(metadata={"user_data": "#cloud-config"}),
    "well-known metadata address": lambda oci: oci.instance(metadata={"user_data": encode(METADATA_CALL)}),
    "still used by the subnet": lambda oci: oci.delete("vcns", oci.vcn),
    "can only be deleted with": lambda oci: oci.delete("routeTables", {"id": vcn(oci)["defaultRouteTableId"]}),
    "example.com already exists": lambda oci: oci.create("zones", name="example.com", zoneType="PRIMARY"),
    "scope PRIVATE and a viewId": lambda oci: oci.create("zones", name="a.test", zoneType="PRIMARY", scope="PRIVATE"),
    "not in the zone": lambda oci: records(oci, "example.com", "badexample.com", "A", "192.0.2.1"),
    "not valid data": lambda oci: records(oci, "example.com", "a.example.com", "A", "192.0.2.1:6443"),
    "CNAME record and any other": lambda oci: records(oci, "example.com", "example.com", "CNAME", "a.test."),
    "are protected": lambda oci: records(oci, "example.com", "example.com", "NS"),
    "412 PreconditionFailed": lambda oci: [
        records(
            oci, "example.com", "a.example.com", "A", "192.0.2.1", method="PATCH", first=[{"operation": "PROHIBIT"}]
        )
        for _ in range(2)
    ],
}


@pytest.mark.parametrize("problem", REFUSALS)
def test_refusals(oci, problem):
    with pytest.raises(Refused, match=problem):
        REFUSALS[problem](oci)


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(METADATA_CALL),
        b"Content-Transfer-Encoding: base64\n\n" + encodebytes(b"#" * 30 + METADATA_CALL),
        b"content: |\n  /usr/local/bin/something1\n  "
        + encodebytes(gzip.compress(METADATA_CALL)).replace(b"\n", b"\n  "),
        gzip.compress(b"content: " + encode(METADATA_CALL).encode()),
    ],
    ids=["gzip", "base64 part", "indented base64 of gzip", "gzip of base64"],
)
def test_user_data_that_would_keep_the_metadata_address_is_refused(data):
    with pytest.raises(ApiError, match="well-known metadata address"):
        user_data.bootable(encode(data), "elsewhere.test")


def test_lists_and_groups_add_up_and_follow_their_members(oci):
    near, far = group(oci), group(oci)
    rule = oci.add_rule(near, sourceType="NETWORK_SECURITY_GROUP", source=far["id"], tcpOptions=SSH)
    oci.add_rule(near, direction="EGRESS", destinationType="SERVICE_CIDR_BLOCK", destination=ALL_SERVICES)
    address = oci.instance({"nsgIds": [near["id"]]})["vnic"]["privateIp"]
    default = oci.world.attachment(address).ingress
    assert default[0] == Rule("tcp", ("0.0.0.0/0",), (22, 22)) and len(default) == 3
    assert oci.world.attachment(address).egress == (Rule("all", ("0.0.0.0/0",)), Rule("tcp", (SERVICES,)))

    peer = oci.instance({"nsgIds": [far["id"]]})["vnic"]["privateIp"]
    oci.call("PUT", f"subnets/{oci.private['id']}", {"securityListIds": [oci.in_vcn("securityLists")["id"]]})
    assert oci.world.attachment(address).ingress == (Rule("tcp", (f"{peer}/32",), (22, 22)),)
    oci.call(
        "POST", f"networkSecurityGroups/{near['id']}/actions/removeSecurityRules", {"securityRuleIds": [rule["id"]]}
    )
    assert oci.world.attachment(address).ingress == ()


def test_routes_follow_the_table_and_its_gateways(oci):
    nat = to_anywhere(oci, "natGateways")
    subnet = oci.subnet("10.0.3.0/24", routeTableId=routes(oci, nat, to_services(oci))["id"])
    vnic = oci.instance({"subnetId": subnet["id"]})["vnic"]
    gateway = f"natGateways/{nat['networkEntityId']}"
    attachment = oci.world.attachment(vnic["privateIp"])
    assert attachment.routes == (Route("0.0.0.0/0", "nat", oci.get(gateway)["natIp"]), Route(SERVICES, "services"))
    assert attachment.public_address == vnic["publicIp"]
    oci.call("PUT", gateway, {"blockTraffic": True})
    assert oci.world.attachment(vnic["privateIp"]).routes == (Route(SERVICES, "services"),)
    with pytest.raises(Refused, match=r"409 .* route-table"):
        oci.call("DELETE", gateway)


def test_deletion_goes_from_the_leaves_and_leaves_nothing(oci):
    members = group(oci)
    host = oci.instance({"subnetId": oci.public["id"], "nsgIds": [members["id"]]}, displayName="bastion")
    assert oci.kinds() == ["instance", "network-security-group", "subnet", "subnet", "vcn"]
    held = [("networkSecurityGroups", members), ("subnets", oci.public)]
    for path, resource in held:
        with pytest.raises(Refused, match="vnic of the instance bastion"):
            oci.delete(path, resource)
    oci.terminate(host)
    for path, resource in [*held, ("subnets", oci.private), ("vcns", oci.vcn)]:
        oci.delete(path, resource)
    world = oci.world
    assert not (oci.kinds() or world.networks or world.ports or world.leased or world.booted or world.zones["private"])
    deleted = [entry["type"] for entry in oci.journal() if entry.get("event") == "deleted"]
    assert deleted == ["instance", "network-security-group", "subnet", "subnet", "vcn"]


def test_a_preserved_boot_volume_is_left_over(oci):
    oci.terminate(oci.instance(), preserveBootVolume="true")
    assert "boot-volume" in oci.kinds()


def test_a_private_zone_resolves_only_while_its_view_is_attached(oci):
    view = oci.create("views")
    zone = oci.create("zones", name="dev.internal", zoneType="PRIMARY", scope="PRIVATE", viewId=view["id"])
    records(oci, zone["id"], "*.apps.dev.internal", "A", "192.0.2.1")
    resolver = eventually(lambda: oci.get(f"vcns/{oci.vcn['id']}/dnsResolverAssociation")["dnsResolverId"])
    assert "dev.internal" not in oci.world.zones["private"]
    oci.call("PUT", f"resolvers/{resolver}", {"attachedViews": [{"viewId": view["id"]}]})
    assert Record("*.apps.dev.internal", "A", 60, "192.0.2.1") in oci.world.zones["private"]["dev.internal"]
    assert list(oci.world.zones["public"]) == ["example.com"]
    oci.delete("zones", zone)
    with pytest.raises(Refused, match="dns-resolver of the vcn"):
        oci.delete("views", view)


def test_records_in_the_existing_zone_count_as_created(oci):
    before = oci.kinds()
    records(oci, "example.com", "dev.example.com", "NS", "ns1.example.net")
    assert Record("dev.example.com", "NS", 60, "ns1.example.net.") in oci.world.zones["public"]["example.com"]
    assert oci.kinds() == ["dns-record", *before]
    oci.call("DELETE", "zones/example.com/records/dev.example.com/NS")
    assert oci.kinds() == before
