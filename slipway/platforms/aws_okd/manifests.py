"""Fits the installer's manifests to the stack."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from slipway.errors import SlipwayError
from slipway.platforms.aws_okd.spec import InstallOptions

INFRASTRUCTURE = "cluster-infrastructure-02-config.yml"
_SCHEDULER = "cluster-scheduler-02-config.yml"
_DNS = "cluster-dns-02-config.yml"
_INGRESS = "cluster-ingress-02-config.yml"
_ROUTERS = "cluster-ingress-default-ingresscontroller.yaml"
EDITED = (INFRASTRUCTURE, _SCHEDULER, _DNS, _INGRESS, _ROUTERS)
# Left in, these would have the cluster launch machines of its own.
_MACHINES = ("*_master-machines-*", "*_worker-machineset-*", "*_master-control-plane-machine-set.*")
# The cloud controller keeps balancers off control planes, which would leave a compact cluster without ingress.
# So routers listen on their hosts, behind the stack's own balancer.
_ON_THE_HOSTS = {
    "apiVersion": "operator.openshift.io/v1",
    "kind": "IngressController",
    "metadata": {"name": "default", "namespace": "openshift-ingress-operator"},
    "spec": {"endpointPublishingStrategy": {"type": "HostNetwork"}},
}


def adjust(folder: Path, recipe: InstallOptions) -> None:
    for pattern in _MACHINES:
        for file in folder.glob(f"openshift/{pattern}"):
            file.unlink()
    _use_infra_id(folder, recipe.infra_id)
    with _editing(folder, _SCHEDULER) as scheduler:
        scheduler["spec"]["mastersSchedulable"] = recipe.compact
    with _editing(folder, _DNS) as dns:  # The records are the stack's.
        dns["spec"] = {key: value for key, value in dns["spec"].items() if key not in ("privateZone", "publicZone")}
    with _editing(folder, _INGRESS) as ingress:
        ingress["spec"]["domain"] = recipe.apps_domain
    (folder / "manifests" / _ROUTERS).write_text(yaml.safe_dump(_ON_THE_HOSTS))


def _use_infra_id(folder: Path, infra_id: str) -> None:
    """The installer draws a new one each time, and the network and the policies already carry the stack's."""
    with _editing(folder, INFRASTRUCTURE) as infrastructure:
        drawn = infrastructure["status"]["infrastructureName"]
    for file in (*folder.glob("manifests/*"), *folder.glob("openshift/*")):
        file.write_bytes(file.read_bytes().replace(drawn.encode(), infra_id.encode()))


@contextmanager
def _editing(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    file = folder / "manifests" / name
    try:
        document = yaml.safe_load(file.read_text())
        yield document
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        cause = f"This installer's manifests/{name} is missing, or not as Slipway knows it."
        raise SlipwayError(cause, "Use another release of the installer, or a later one of Slipway.") from None
    # As JSON: PyYAML would leave a tag such as "Y" or "0189" unquoted, which Go's YAML reads as another type.
    file.write_text(json.dumps(document, default=str))
