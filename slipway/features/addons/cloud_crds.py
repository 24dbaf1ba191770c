"""OKE and EKS remove their cert-manager with its CRDs, which takes every issuer and certificate with it."""

from slipway.config.short_names import CERT_MANAGER, SYSTEM
from slipway.errors import SettingError
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import Kinds, Other

_LABEL, _CRD = "slipway-cloud-addon", "customresourcedefinition.apiextensions.k8s.io/certificates.cert-manager.io"
_KINDS = Kinds[Other]("clusterissuers.cert-manager.io,issuers.cert-manager.io,certificates.cert-manager.io")


def remember(admin: SshHost) -> None:
    if kubectl(admin, "get", _CRD, "--ignore-not-found", "--output=name"):
        kubectl(admin, "label", _CRD, "--overwrite", f"{_LABEL}={CERT_MANAGER}")


def refuse_loss(admin: SshHost) -> None:
    """Pulumi deletes last, and only if every step has passed. So this failure keeps the cloud's add-on."""
    if not get(admin, Kinds[Other]("customresourcedefinitions"), f"--selector={_LABEL}"):
        return
    # Those in kube-system belong to the cloud's other add-ons.
    found = [it for it in get(admin, _KINDS, "--all-namespaces") if it["metadata"].get("namespace") != SYSTEM]
    if found:
        names = ", ".join(f"{it['kind']} {it['metadata']['name']}" for it in found[:5])
        cause = f"the cloud would delete its CRDs with this add-on, and so {len(found)} objects of yours: {names}."
        fix = f"Add it again. Or save and delete them: `slipway kubectl -s STACK -- get {_KINDS} -A -o yaml`."
        raise SettingError(f"addons.{CERT_MANAGER}", cause, fix)
    kubectl(admin, "label", _CRD, f"{_LABEL}-")
