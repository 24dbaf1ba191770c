"""The bridge with the real Terraform provider, against an API that only stores what it is sent."""

import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pulumi.runtime.proto import provider_pb2 as pb

from localcloud import toolchain
from localcloud.plugins.bridge.catalog import Catalog
from localcloud.plugins.bridge.process import launch
from localcloud.plugins.bridge.provider import Bridge
from localcloud.plugins.bridge.terraform import Terraform
from localcloud.plugins.packages import BRIDGED, PluginError
from localcloud.plugins.properties import UNKNOWN, Secret, decode, encode
from tests.support.localcloud.plugin import Stack, loopback_only
from tests.support.localcloud.world import eventually

pytestmark = pytest.mark.e2e

VCN = "urn:pulumi:test::test::oci:Core/vcn:Vcn::net"
SECURITY_LIST = "urn:pulumi:test::test::a:b:Parent$oci:Core/securityList:SecurityList::rules"
INSTANCE = "urn:pulumi:test::test::oci:Core/instance:Instance::host"
ZONE = "urn:pulumi:test::test::oci:Dns/zone:Zone::zone"
SETTINGS = {"tenancyOcid": "ocid1.tenancy.oc1..t", "userOcid": "u", "fingerprint": "f", "region": "us-ashburn-1"}


class Api(BaseHTTPRequestHandler):
    def answer(self):
        objects, path = self.server.objects, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        status, identifier = 200, path.rpartition("/")[2]
        if identifier == "services":
            found = [{"id": "all", "cidrBlock": "all-iad"}, {"id": "storage", "cidrBlock": "oci-iad"}]
        elif self.command == "POST":
            identifier = f"ocid1.{time.monotonic_ns()}"
            state = "TERMINATING" if body.get("displayName") == "doomed" else "AVAILABLE"
            found = objects[identifier] = {**body, "id": identifier, "lifecycleState": state}
        elif identifier not in objects:
            status, found = 404, {"code": "NotAuthorizedOrNotFound", "message": "not found"}
        elif self.command == "DELETE":
            found = objects.pop(identifier)
        else:
            found = objects[identifier] = objects[identifier] | body
        payload = json.dumps(found).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def tools():
    return toolchain.ensure()


@pytest.fixture(scope="module")
def api(tools):
    with loopback_only(), ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.objects = {}
        server.environment = {
            "CLIENT_HOST_OVERRIDES": f"oci_core.VirtualNetworkClient=http://127.0.0.1:{server.server_port}"
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def key():
    return (
        rsa.generate_private_key(65537, 2048)
        .private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        .decode()
    )


@pytest.fixture(scope="module")
def bridge(tools, api, key, tmp_path_factory):
    home = tmp_path_factory.mktemp("bridge")
    process = launch(tools.terraform_providers["oci"], {**api.environment, "HOME": str(home)})
    try:
        terraform = Terraform(process)
        bridge = Bridge("0", lambda *_: None, terraform, Catalog(BRIDGED["oci"], terraform, home / "schemas"))
        bridge.Configure(
            pb.ConfigureRequest(args=encode({**SETTINGS, "privateKey": key, "disableAutoRetries": "true"}))
        )
        yield bridge
    finally:
        process.kill()
        process.wait()


def check(bridge, urn, inputs, olds=None, seed=b"seed"):
    return bridge.Check(pb.CheckRequest(urn=urn, news=encode(inputs), olds=olds, randomSeed=seed))


def create(bridge, urn, inputs):
    return bridge.Create(pb.CreateRequest(urn=urn, properties=encode(inputs)))


def diff(bridge, urn, state, inputs, ignore=()):
    response = bridge.Diff(pb.DiffRequest(urn=urn, olds=state.properties, news=encode(inputs), ignoreChanges=ignore))
    assert (response.changes == pb.DiffResponse.DIFF_SOME) == bool(response.detailedDiff)
    return {path: pb.PropertyDiff.Kind.Name(change.kind) for path, change in response.detailedDiff.items()}


def refresh(bridge, urn, state, inputs):
    return bridge.Read(pb.ReadRequest(urn=urn, id=state.id, properties=state.properties, inputs=encode(inputs)))


def test_provider_settings_are_validated_and_keys_become_secret(bridge):
    def check_config(settings):
        return bridge.CheckConfig(pb.CheckRequest(news=encode({"version": "4.1.0", **settings})))

    good = check_config({"privateKey": "k", "ignoreDefinedTags": '["a.b"]', "region": UNKNOWN})
    assert not good.failures
    assert decode(good.inputs)["privateKey"] == Secret("k")
    assert "expected auth to be one of" in check_config({"auth": "Magic"}).failures[0].reason
    assert "Did you mean region?" in check_config({"regoin": "x"}).failures[0].reason


def test_check_reports_the_providers_own_objections_by_pulumi_path(bridge):
    inputs = {"compartmentId": "c", "availabilityDomain": "a", "sourceDetails": {"sourceType": "floppy"}}
    (failure,) = check(bridge, INSTANCE, inputs).failures
    assert failure.reason.startswith("sourceDetails.sourceType: expected")


def test_a_name_is_made_up_once_unless_the_program_chose_one(bridge):
    inputs = {"compartmentId": "c", "zoneType": "PRIMARY"}
    first = check(bridge, ZONE, inputs).inputs
    assert first["name"].startswith("zone-") and len(first["name"]) == 12
    assert check(bridge, ZONE, inputs, first, b"other").inputs["name"] == first["name"]
    chosen = check(bridge, ZONE, {**inputs, "name": "example.com"}).inputs
    assert chosen["name"] == "example.com"
    assert check(bridge, ZONE, inputs, chosen).inputs["name"].startswith("zone-")


def test_a_replacement_deletes_first_only_when_the_program_chose_the_name(bridge):
    state = {"id": "z", "name": "example.com", "compartment_id": "c", "zone_type": "PRIMARY"}
    state = dict.fromkeys(field.name for field in bridge._schema(ZONE).type.fields) | state
    olds = encode({"__terraform": json.dumps([state, "", ""])})
    for naming, deletes_first in (({"name": "example.com"}, True), ({}, False)):
        news = check(bridge, ZONE, {"compartmentId": "c", "zoneType": "SECONDARY", **naming}).inputs
        response = bridge.Diff(pb.DiffRequest(urn=ZONE, olds=olds, news=news))
        assert "zoneType" in response.replaces
        assert response.deleteBeforeReplace == deletes_first


def test_a_preview_knows_inputs_but_not_outputs_and_calls_nothing(bridge, api):
    before = dict(api.objects)
    inputs = encode({"compartmentId": UNKNOWN, "dnsLabel": "net", "freeformTags": {"a_b": UNKNOWN}})
    outputs = decode(bridge.Create(pb.CreateRequest(urn=VCN, properties=inputs, preview=True)).properties)
    assert (outputs["dnsLabel"], outputs["id"], outputs["defaultRouteTableId"]) == ("net", UNKNOWN, UNKNOWN)
    assert api.objects == before


def test_diffs_name_what_changes_and_what_replaces(bridge):
    inputs = {"compartmentId": "c", "dnsLabel": "net", "freeformTags": {"cost_centre": "1", "a.b": "2"}}
    state = create(bridge, VCN, inputs)
    assert diff(bridge, VCN, state, inputs) == {}
    assert diff(bridge, VCN, state, inputs | {"dnsLabel": "NET"}) == {}  # The provider suppresses this one.
    assert diff(bridge, VCN, state, inputs | {"dnsLabel": UNKNOWN}) == {"dnsLabel": "UPDATE_REPLACE"}
    assert diff(bridge, VCN, state, inputs | {"freeformTags": {"cost_centre": "2", "newKey": "3"}}) == {
        "freeformTags.cost_centre": "UPDATE",
        "freeformTags.newKey": "ADD",
        'freeformTags["a.b"]': "DELETE",
    }


def test_drift_shows_after_a_refresh_unless_it_is_ignored(bridge, api):
    inputs = {"compartmentId": "c", "displayName": "mine", "freeformTags": {"ours": "1"}}
    state = create(bridge, VCN, inputs)
    api.objects[state.id] |= {"displayName": "theirs", "freeformTags": {"ours": "1", "theirs": "2"}}
    state = refresh(bridge, VCN, state, inputs)
    assert decode(state.inputs) == inputs | {"displayName": "theirs"}
    assert diff(bridge, VCN, state, inputs) == {"displayName": "UPDATE", "freeformTags.theirs": "DELETE"}
    assert diff(bridge, VCN, state, inputs, ["displayName", "freeformTags.theirs"]) == {}

    request = pb.UpdateRequest(urn=VCN, olds=state.properties, news=encode(inputs), ignoreChanges=["freeformTags"])
    assert bridge.Update(request).properties["displayName"] == "mine"
    assert api.objects[state.id]["freeformTags"] == {"ours": "1", "theirs": "2"}


def test_sets_of_blocks_compare_equal_in_any_order(bridge, api):
    ssh = {"protocol": "6", "source": "10.0.0.0/8", "tcpOptions": {"min": 22, "max": 22}}
    icmp = {"protocol": "1", "source": "0.0.0.0/0", "icmpOptions": {"type": 3, "code": 4}}
    inputs = {"compartmentId": "c", "vcnId": "v", "ingressSecurityRules": [ssh, icmp]}
    state = create(bridge, SECURITY_LIST, inputs)
    for rule in api.objects[state.id]["ingressSecurityRules"]:
        rule["sourceType"] = "CIDR_BLOCK"
    state = refresh(bridge, SECURITY_LIST, state, inputs)
    assert diff(bridge, SECURITY_LIST, state, inputs | {"ingressSecurityRules": [icmp, ssh]}) == {}
    for rules in ([ssh], [ssh, UNKNOWN], [ssh, icmp | {"source": UNKNOWN}]):
        changed = inputs | {"ingressSecurityRules": rules}
        assert diff(bridge, SECURITY_LIST, state, changed) == {"ingressSecurityRules": "UPDATE"}


def test_read_imports_by_id_and_reports_what_is_gone(bridge, api):
    state = create(bridge, VCN, {"compartmentId": "c", "displayName": "old"})
    imported = bridge.Read(pb.ReadRequest(urn=VCN, id=state.id))
    assert imported.inputs["displayName"] == "old" and "state" not in imported.inputs
    assert diff(bridge, VCN, imported, decode(imported.inputs)) == {}
    del api.objects[state.id]
    assert refresh(bridge, VCN, state, {}).id == ""


def test_an_api_error_reaches_the_user(bridge, api):
    state = create(bridge, VCN, {"compartmentId": "c"})
    del api.objects[state.id]
    news = encode({"compartmentId": "c", "displayName": "new"})
    with pytest.raises(PluginError, match="404-NotAuthorizedOrNotFound"):
        bridge.Update(pb.UpdateRequest(urn=VCN, olds=state.properties, news=news))


def test_a_type_that_the_sdk_lacks_is_refused(bridge):
    with pytest.raises(PluginError, match="not in the installed pulumi_oci"):
        check(bridge, "urn:pulumi:test::test::oci:Core/moat:Moat::moat", {})


PROGRAM = """
import os
import pulumi
import pulumi_oci as oci

def through(name, **settings):
    provider = oci.Provider(name, private_key=os.environ["KEY"], disable_auto_retries=True,
                            tenancy_ocid="ocid1.tenancy.oc1..t", user_ocid="u", fingerprint="f", **settings)
    return pulumi.ResourceOptions(provider=provider)

home = through("home", region="us-ashburn-1")
filters = [{"name": "cidr_block", "values": ["all-.*"], "regex": True}]
(service,) = oci.core.get_services(filters=filters, opts=pulumi.InvokeOptions(provider=home.provider)).services
tags = {"service_id": service.id, "token": pulumi.Output.secret("hunter2")}
net = oci.core.Vcn("net", compartment_id="c", freeform_tags=tags, opts=home)
late = through("late", region=net.id.apply(lambda _: "eu-frankfurt-1"))
oci.core.Vcn("second", compartment_id="c", display_name=os.environ.get("NAME", "fine"), opts=late)
"""


def test_a_stack_lives_through_a_failed_create_and_leaves_nothing(tools, api, key, tmp_path):
    api.objects.clear()
    stack = Stack(tmp_path, tools, PROGRAM, KEY=key, **api.environment)

    assert "TERMINATING" in stack.pulumi("up", "--yes", succeeds=False, NAME="doomed")
    half_made = stack.resources()["second"]
    assert half_made["initErrors"] and half_made["id"] in api.objects

    api.objects[half_made["id"]]["lifecycleState"] = "AVAILABLE"
    stack.pulumi("up", "--yes", "--skip-preview")
    assert api.objects[half_made["id"]]["displayName"] == "fine"
    assert api.objects[stack.resources()["net"]["id"]]["freeformTags"] == {"service_id": "all", "token": "hunter2"}

    stack.pulumi("up", "--yes", "--skip-preview", "--refresh", "--expect-no-changes")
    assert "hunter2" not in stack.stored and "PRIVATE KEY" not in stack.stored

    stack.pulumi("destroy", "--yes", "--skip-preview")
    assert api.objects == {}
    assert stack.processes() == []


def test_the_provider_dies_with_a_plugin_that_is_killed(tools, api, tmp_path):
    stack = Stack(tmp_path, tools, "")
    (launcher,) = tmp_path.glob("home/plugins/resource-oci-*/pulumi-resource-oci")
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([launcher, "127.0.0.1:1"], cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as plugin:
        try:
            assert int(plugin.stdout.readline())
            assert len(stack.processes()) == 2
        finally:
            plugin.kill()
    eventually(lambda: not stack.processes())
    assert not list(tmp_path.glob("plugin*"))  # Its socket.
