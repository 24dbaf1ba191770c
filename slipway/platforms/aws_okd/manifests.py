"""Fits the installer's manifests to the stack, and adds the user's own files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from slipway.errors import SettingError, SlipwayError
from slipway.platforms.aws_okd.spec import InstallOptions

INFRASTRUCTURE = "cluster-infrastructure-02-config.yml"
_SCHEDULER = "cluster-scheduler-02-config.yml"
_DNS = "cluster-dns-02-config.yml"
_INGRESS = "cluster-ingress-02-config.yml"
_ROUTERS = "cluster-ingress-default-ingresscontroller.yaml"
EDITED = (INFRASTRUCTURE, _SCHEDULER, _DNS, _INGRESS, _ROUTERS)
# Left in, these would have the cluster launch machines of its own.
_MACHINES = ("*_master-machines-*", "*_worker-machineset-*", "*_master-control-plane-machine-set.*")
# The cloud controller keeps load balancers off control planes, which would leave a compact cluster without ingress.
# So routers listen on their hosts, behind the stack's own load balancer.
_ON_THE_HOSTS = {
    "apiVersion": "operator.openshift.io/v1",
    "kind": "IngressController",
    "metadata": {"name": "default", "namespace": "openshift-ingress-operator"},
    "spec": {"endpointPublishingStrategy": {"type": "HostNetwork"}},
}
_SUFFIXES = (".yaml", ".yml", ".json")  # The installer passes over any other file in silence.


def adjust(folder: Path, options: InstallOptions) -> None:
    for pattern in _MACHINES:
        for file in folder.glob(f"openshift/{pattern}"):
            file.unlink()
    _use_infra_id(folder, options.infra_id)
    with _editing(folder, _SCHEDULER) as scheduler:
        scheduler["spec"]["mastersSchedulable"] = options.compact
    with _editing(folder, _DNS) as dns:  # The records are the stack's.
        dns["spec"] = {key: value for key, value in dns["spec"].items() if key not in ("privateZone", "publicZone")}
    with _editing(folder, _INGRESS) as ingress:
        ingress["spec"]["domain"] = options.apps_domain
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


def read(paths: Sequence[str]) -> dict[str, bytes]:
    """By their place in the installer's folder."""
    found: dict[str, bytes] = {}
    try:
        for place, file in (pair for path in paths for pair in _files(Path(path).expanduser())):
            if place in found:
                raise _refusal(f"two of these files are named {file.name}.", "Rename one.")
            found[place] = file.read_bytes()
            if place.startswith("manifests/"):
                _check(file, found[place])
    except OSError as problem:
        fix = "Name a file or a folder, from the project's root."
        raise _refusal(f"{problem.filename} cannot be read: {problem.strerror}.", fix) from None
    return found


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    if (path / "manifests").is_dir():  # As ccoctl writes it, with the key that signs the operators' tokens.
        yield from ((f"tls/{file.name}", file) for file in sorted(path.glob("tls/*")))
        path /= "manifests"
    files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise _refusal(f"the folder {path} holds no manifest.", f"Their names must end in {', '.join(_SUFFIXES)}.")
    yield from ((f"manifests/{file.name}", file) for file in files)


def _check(file: Path, content: bytes) -> None:
    if file.suffix not in _SUFFIXES:
        raise _refusal(f"the installer would ignore {file}.", f"End its name in one of {', '.join(_SUFFIXES)}.")
    if file.name in EDITED:
        raise _refusal(f"{file} would replace a manifest that Slipway writes.", "Leave it out.")
    try:
        documents = [it for it in yaml.safe_load_all(content) if it is not None]
    except (yaml.YAMLError, ValueError):  # Its words would quote the file, which may hold a secret.
        raise _refusal(f"{file} is neither YAML nor JSON.", "Correct it.") from None
    if len(documents) > 1:
        raise _refusal(f"the install would apply only the first document of {file}.", "Give each a file of its own.")
    if not any(isinstance(it, dict) and {"apiVersion", "kind"} <= it.keys() for it in documents):
        raise _refusal(f"{file} is no Kubernetes manifest.", "It needs apiVersion and kind.")


def _refusal(cause: str, fix: str) -> SettingError:
    return SettingError("okd.manifests", cause, fix, check="installer")
