"""Which certificate requests of kubelets are the stack's own machines'. Any other is left for a person to judge."""

import base64
from collections.abc import Collection, Sequence
from ipaddress import ip_address

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.x509.oid import NameOID

from slipway.kubernetes.objects import SigningRequest, SigningSpec
from slipway.platforms.aws_okd.spec import Machine

CLIENT = "kubernetes.io/kube-apiserver-client-kubelet"
SERVING = "kubernetes.io/kubelet-serving"
_BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
_NODES = "system:nodes"
_USAGE = {CLIENT: "client auth", SERVING: "server auth"}


def user_of(machine: Machine) -> str:
    return f"system:node:{machine.node_name}"


def is_pending(item: SigningRequest) -> bool:
    """A kubelet's own renewal of its client certificate is Kubernetes' to approve."""
    spec = item["spec"]
    is_renewal = spec["signerName"] == CLIENT and spec.get("username", "").startswith("system:node:")
    return spec["signerName"] in _USAGE and not is_renewal and not item.get("status", {}).get("conditions")


def objection(item: SigningRequest, machines: Sequence[Machine], reporting: Collection[str]) -> str | None:
    """None if it may be approved. `reporting` names the nodes whose kubelets are in touch with the API."""
    spec = item["spec"]
    try:
        request = x509.load_pem_x509_csr(base64.b64decode(spec["request"]))
        subject = [(part.oid, part.value) for part in request.subject]
        extensions = [it.value for it in request.extensions]
        if not request.is_signature_valid:
            return "its signature is wrong"
    except (ValueError, UnsupportedAlgorithm, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        return "it cannot be read"
    machine = next((it for it in machines if (NameOID.COMMON_NAME, user_of(it)) in subject), None)
    if machine is None:
        return "it names no machine of this stack"
    if len(subject) != 2 or (NameOID.ORGANIZATION_NAME, _NODES) not in subject:
        return "its subject is not a node's"
    if set(spec.get("usages", ())) - {"key encipherment"} != {"digital signature", _USAGE[spec["signerName"]]}:
        return "it asks for other usages than a kubelet does"
    names = {name for it in extensions if isinstance(it, x509.SubjectAlternativeName) for name in it}
    if spec["signerName"] == CLIENT:
        return _against_client(spec, names, joined=machine.node_name in reporting)
    return _against_serving(spec, names, machine)


def _against_client(spec: SigningSpec, names: set[x509.GeneralName], *, joined: bool) -> str | None:
    if spec.get("username") != _BOOTSTRAPPER:
        return "the node bootstrapper did not send it"
    if names:
        return "a client certificate has no alternative names"
    # Every node holds the bootstrapper's token, so one could ask in another's name.
    return "that node has joined already" if joined else None


def _against_serving(spec: SigningSpec, names: set[x509.GeneralName], machine: Machine) -> str | None:
    if spec.get("username") != user_of(machine) or _NODES not in spec.get("groups", ()):
        return "the node that it names did not send it"
    own = {x509.DNSName(machine.node_name), x509.IPAddress(ip_address(machine.address))}
    return None if names and names <= own else "its alternative names are not that machine's"
