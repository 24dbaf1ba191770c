"""Which certificate requests are approved, and when the nodes' gate passes."""

import base64
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from slipway.gates.wait import Never, NotYet, Ready
from slipway.machines import CloudMachine, MachineFacts
from slipway.platforms.aws_okd import csr, nodes
from slipway.platforms.aws_okd.spec import Machine
from tests.support.okd import ADMIN

NODE, ADDRESS = "ip-10-50-64-7.ec2.internal", "10.50.64.7"
MACHINE = Machine(
    name="worker-0", node_name=NODE, address=ADDRESS, cloud=CloudMachine(cloud="aws", id="i", settings={})
)
BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
OWN_NAMES = (x509.DNSName(NODE), x509.IPAddress(ip_address(ADDRESS)))


def pem(subject=f"CN=system:node:{NODE},O=system:nodes", names=(), forged=False):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string(subject))
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    request = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    if forged:
        encoded = request.public_bytes(serialization.Encoding.DER)
        request = x509.load_der_x509_csr(encoded[:-1] + bytes([encoded[-1] ^ 1]))
    return base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode()


def client(name="csr-client", **changes):
    spec = {"signerName": csr.CLIENT, "username": BOOTSTRAPPER, "usages": ["digital signature", "client auth"]}
    return {"metadata": {"name": name}, "spec": spec | {"request": pem()} | changes, "status": {}}


def serving(**changes):
    spec = {
        "signerName": csr.SERVING,
        "username": f"system:node:{NODE}",
        "groups": ["system:nodes", "system:authenticated"],
        "usages": ["digital signature", "key encipherment", "server auth"],
        "request": pem(names=OWN_NAMES),
    }
    return client("csr-serving", **spec | changes)


STRANGER = client("csr-stranger", request=pem("CN=system:node:ip-192-0-2-99.ec2.internal,O=system:nodes"))
GRANTED = serving() | {"status": {"conditions": [{"type": "Approved"}], "certificate": "issued"}}


def test_a_machines_own_two_requests_pass():
    assert csr.objection(client(), [MACHINE], ()) is None
    assert csr.objection(serving(), [MACHINE], {NODE}) is None


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (STRANGER, "no machine of this stack"),
        (client(username="system:serviceaccount:apps:deployer"), "bootstrapper did not send"),
        (client(request=pem(f"CN=system:node:{NODE},O=system:masters")), "subject"),
        (client(request=pem(f"CN=system:node:{NODE},O=system:nodes,O=system:masters")), "subject"),
        (client(request=pem(f"CN=admin,CN=system:node:{NODE},O=system:nodes")), "subject"),
        (client(usages=["digital signature", "client auth", "server auth"]), "usages"),
        (client(request=pem(names=OWN_NAMES)), "no alternative names"),
        (client(request=pem(forged=True)), "signature"),
        (client(request="bm9uc2Vuc2U="), "cannot be read"),
        (serving(username="system:node:ip-10-50-64-8.ec2.internal"), "did not send"),
        (serving(groups=["system:authenticated"]), "did not send"),
        (serving(usages=["digital signature", "client auth"]), "usages"),
        (serving(request=pem(names=[*OWN_NAMES, x509.DNSName("api.okd.example.com")])), "alternative names"),
        (serving(request=pem(names=[x509.IPAddress(ip_address("10.50.64.8"))])), "alternative names"),
        (serving(request=pem(names=[*OWN_NAMES, x509.RFC822Name("a@example.com")])), "alternative names"),
        (serving(request=pem()), "alternative names"),
    ],
)
def test_any_other_request_is_left(request_, words):
    assert words in csr.objection(request_, [MACHINE], ())


def node(status="True"):
    return {"metadata": {"name": NODE}, "status": {"conditions": [{"type": "Ready", "status": status, "message": "m"}]}}


@pytest.fixture
def cluster(monkeypatch):
    held = SimpleNamespace(certificatesigningrequests=[], nodes=[], approved=[], serving="", state="running")
    monkeypatch.setattr(nodes, "get", lambda _, kind: getattr(held, kind))
    monkeypatch.setattr(nodes, "kubectl", lambda _, *words: held.approved.extend(words[3:]))
    monkeypatch.setattr(nodes.ssh, "run", lambda *_: SimpleNamespace(stdout=held.serving))
    monkeypatch.setattr(CloudMachine, "facts", lambda *_: MachineFacts(held.state))
    return held


PROBE = nodes.JoinedNodes(admin=ADMIN, machines=[MACHINE])


def test_the_gate_approves_its_own_and_names_the_stranger(cluster):
    cluster.certificatesigningrequests = [STRANGER, client()]
    seen = PROBE.look()
    assert isinstance(seen, NotYet) and "worker-0" in seen.saw and "has not registered" in seen.saw
    cluster.certificatesigningrequests, cluster.nodes = [STRANGER, serving()], [node()]
    assert "no serving certificate" in PROBE.look().saw
    cluster.certificatesigningrequests = [STRANGER, GRANTED]
    seen = PROBE.look()
    assert isinstance(seen, Ready) and "left unapproved: csr-stranger" in seen.saw
    assert cluster.approved == ["csr-client", "csr-serving"]


def test_nobody_gets_a_certificate_in_the_name_of_a_node_that_reports(cluster):
    cluster.certificatesigningrequests, cluster.nodes = [client(), GRANTED], [node()]
    assert "has joined already" in PROBE.look().saw and not cluster.approved
    cluster.nodes = [node("Unknown")]
    assert "is not Ready" in PROBE.look().saw and cluster.approved == ["csr-client"]


def test_a_denied_request_stays_denied_and_status_approves_nothing(cluster):
    cluster.certificatesigningrequests = [client() | {"status": {"conditions": [{"type": "Denied"}]}}]
    PROBE.look()
    cluster.certificatesigningrequests = [client()]
    PROBE.glance()
    assert not cluster.approved


def test_a_kubelet_whose_request_is_forgotten_is_asked_itself(cluster):
    cluster.nodes = [node()]
    assert isinstance(PROBE.look(), NotYet)
    cluster.serving = f"{NODE}\n"
    assert isinstance(PROBE.look(), Ready)


def test_a_stopped_machine_ends_the_wait(cluster):
    cluster.state = "stopped"
    assert isinstance(PROBE.look(), Never)
