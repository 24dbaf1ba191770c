"""What differs between platforms before anything is built: their settings, their checks and their provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from slipway.aws import checks as aws_checks
from slipway.aws import credentials as aws_credentials
from slipway.config import checks, domains, ranges
from slipway.config.problems import Checks, Problem
from slipway.features.access import checks as access_checks
from slipway.features.addons import checks as addon_checks
from slipway.kubeadm import checks as kubeadm_checks
from slipway.kubeadm.backup import checks as backup_checks
from slipway.oci import credentials as oci_credentials
from slipway.payload import Payload
from slipway.platforms.aws_okd import checks as okd_checks
from slipway.platforms.eks import checks as eks_checks
from slipway.platforms.eks import pod_identity
from slipway.platforms.oke import checks as oci_checks
from slipway.platforms.oke import workload_identity
from slipway.platforms.ssh_kubeadm import checks as metal_checks


@dataclass(frozen=True)
class Platform:
    checks: Checks
    provider: str | None = None
    check_provider_keys: Callable[[Mapping[str, Any]], tuple[Payload, list[Problem]]] = lambda _: (Payload(), [])


def _on_aws(own: Checks) -> Platform:
    return Platform({**own, **aws_checks.CHECKS}, "aws", aws_credentials.check_provider_keys)


SHARED_CHECKS = {**ranges.CHECKS, **domains.CHECKS, **checks.CHECKS, **access_checks.CHECKS, **addon_checks.CHECKS}
TRAITS = {
    "oke": Platform({**oci_checks.CHECKS, **workload_identity.CHECKS}, "oci", oci_credentials.check_provider_keys),
    "eks": _on_aws({**eks_checks.CHECKS, **pod_identity.CHECKS}),
    "aws-kubeadm": _on_aws({**kubeadm_checks.CHECKS, **aws_checks.KUBEADM_CHECKS, **backup_checks.AWS_CHECKS}),
    "aws-okd": _on_aws({**okd_checks.CHECKS, **aws_checks.BALANCED_API_CHECKS}),
    "ssh-kubeadm": Platform({**kubeadm_checks.CHECKS, **metal_checks.CHECKS, **backup_checks.METAL_CHECKS}),
}

_OKE, _EKS, _KUBEADM, _OKD, _METAL = ("oke",), ("eks",), ("aws-kubeadm",), ("aws-okd",), ("ssh-kubeadm",)
_AWS = _EKS + _KUBEADM + _OKD
# Settings that only some platforms can honour.
ONLY_ON: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("account", "network", "bastion", "admin", "pools", "tags"), _OKE + _AWS),
    **dict.fromkeys(("dns.parentZone", "timeouts.identity", "timeouts.dns", "timeouts.teardown"), _OKE + _AWS),
    **dict.fromkeys(("account.ociCompartmentId", "network.existing.podSubnet"), _OKE),
    **dict.fromkeys(("pools.<name>.cpus", "pools.<name>.memoryGb"), _OKE),
    **dict.fromkeys(("okd", "timeouts.bootstrap", "timeouts.operators"), _OKD),
    **dict.fromkeys(("hosts", "ssh", "loadBalancer"), _METAL),
    "account.awsAccountId": _AWS,
    **{f"access.{key}": _OKE + _AWS for key in ("allowedCidrs", "ingressCidrs", "publicApi", "sshPublicKeys")},
    "access.principals": _EKS,
    **dict.fromkeys(("serviceAccounts.<name>.awsPolicies", "serviceAccounts.<name>.awsPermissions"), _EKS),
    "serviceAccounts.<name>.ociPermissions": _OKE,
    "pools.<name>.autoscale": _OKE + _EKS,
    "identity": _OKE + _KUBEADM,
    "controlPlane": _KUBEADM + _OKD,
    "controlPlane.etcd": _KUBEADM,
    "backup": _KUBEADM + _METAL,
    **dict.fromkeys(("backup.host", "backup.s3"), _METAL),
    "pools.<name>.image": _OKE + _KUBEADM + _OKD,
    "kubernetes.version": _OKE + _EKS + _KUBEADM + _METAL,
    "kubernetes.podCidr": _OKE + _KUBEADM + _OKD + _METAL,
}
