"""Calico beside OKE's VCN-native pod network. Oracle supports no chart for it, only this edit of Calico's manifest."""

import json
from typing import Any

import yaml

from slipway import ssh
from slipway.config.short_names import SYSTEM
from slipway.errors import SettingError
from slipway.features.addons.spec import Wanted
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import get, kubectl
from slipway.kubernetes.objects import Kinds, Workload
from slipway.scripts import Script, lines

_NODE, _PREFIX = "calico-node", "FELIX_INTERFACEPREFIX"
_CNI_VOLUMES = ("cni-bin-dir", "cni-net-dir", "cni-log-dir")
_SETTINGS = {
    _PREFIX: "oci",
    "NO_DEFAULT_POOLS": "true",
    "FELIX_CHAININSERTMODE": "Append",
    "FELIX_IPTABLESMANGLEALLOWACTION": "Return",
    "FELIX_IPTABLESBACKEND": "NFT",
}


def values(admin: SshHost, wanted: Wanted) -> str:
    result = ssh.run(admin, Script("fetch", seconds=300), lines(wanted.repository), attempts=ssh.PERSISTENT)
    try:
        objects = [it for it in yaml.load_all(result.stdout, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if it]
        return json.dumps({"objects": beside_native_pods(objects)})
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        said = result.complaint.splitlines()[-1] if result.status else "it is not the manifest that Slipway knows"
        cause = f"the admin host cannot use {wanted.repository}: {said}"
        fix = "Name a release of Calico in `version`, and let the admin host reach that address."
        raise SettingError(wanted.path, cause, fix) from None


def beside_native_pods(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    (pod,) = (it["spec"]["template"]["spec"] for it in objects if it["kind"] == "DaemonSet")
    (node,) = (it for it in pod["containers"] if it["name"] == _NODE)
    pod.pop("initContainers", None)
    pod["volumes"] = [it for it in pod["volumes"] if it["name"] not in _CNI_VOLUMES]
    node.pop("envFrom", None)
    node["volumeMounts"] = [it for it in node["volumeMounts"] if it["name"] not in _CNI_VOLUMES]
    node["env"] = [it for it in node["env"] if it["name"] not in ("FELIX_TYPHAK8SSERVICENAME", *_SETTINGS)]
    node["env"] += [{"name": name, "value": value} for name, value in _SETTINGS.items()]
    for definition in (it for it in objects if it["kind"] == "CustomResourceDefinition"):
        # The user's own Calico policies would go with it.
        definition["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
    return objects


def disarm(admin: SshHost) -> bool:
    """Calico's rules outlive it, and drop the traffic of pods that it never saw. This makes them match no interface."""
    for it in get(
        admin, Kinds[Workload]("daemonsets"), f"--namespace={SYSTEM}", f"--field-selector=metadata.name={_NODE}"
    ):
        if {"name": _PREFIX, "value": _SETTINGS[_PREFIX]} in it["spec"]["template"]["spec"]["containers"][0].get(
            "env", []
        ):
            kubectl(admin, "set", "env", f"daemonset/{_NODE}", f"--namespace={SYSTEM}", f"{_PREFIX}=unused")
        return True
    return False
