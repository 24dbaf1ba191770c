"""Whether a stack can take a backup back."""

from slipway.errors import SlipwayError
from slipway.kubeadm.backup.opening import Manifest
from slipway.kubeadm.backup.spec import Cluster

_SETTINGS = {"api_name": "dns.baseDomain", "pod_cidr": "kubernetes.podCidr", "service_cidr": "kubernetes.serviceCidr"}
_REBUILD = "Restore it into an empty stack whose"


def require_fit(manifest: Manifest, cluster: Cluster, version: str) -> None:
    if manifest.name != cluster.name:
        cause = f"This backup is of the cluster {manifest.name}, and the stack's is {cluster.name}."
        raise SlipwayError(cause, "Take one of this cluster's from `slipway backup list -s STACK`.")
    for field, setting in _SETTINGS.items():
        if (was := getattr(manifest, field)) != (now := getattr(cluster, field)):
            cause = f"The backup's cluster had {was} where this stack has {now}."
            raise SlipwayError(cause, f"{_REBUILD} {setting} is as it was.")
    theirs, ours = (int(it.split(".")[1]) for it in (manifest.kubernetes, version))
    fix = f'{_REBUILD} kubernetes.version is "1.{theirs}".'
    if theirs > ours:
        raise SlipwayError(f"The backup is of Kubernetes 1.{theirs}, whose data 1.{ours} may not understand.", fix)
    # The next minor reads the data, as it does after an upgrade.
    if theirs < ours - 1:
        raise SlipwayError(f"The backup is of Kubernetes 1.{theirs}, and going to 1.{ours} would skip a minor.", fix)
