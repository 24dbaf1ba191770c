"""An add-on keeps its version until the cluster is upgraded, and then takes EKS's default for the new minor."""

import re

from slipway.aws.api import Api, calling
from slipway.errors import SettingError
from slipway.platforms.eks.live import LiveState


def settle(api: Api, built: LiveState, minor: str) -> dict[str, str]:
    if not built.is_behind(minor):
        return {name: it.inputs["addonVersion"] for name, it in built.addons.items() if "addonVersion" in it.inputs}
    return {name: _for(api, name, it.outputs.get("addonVersion", ""), minor) for name, it in built.addons.items()}


def _for(api: Api, name: str, live: str, minor: str) -> str:
    with calling(f"list the versions of the add-on {name}"):
        listed = api.every("eks", "describe_addon_versions", "addons", addonName=name, kubernetesVersion=minor)
    builds = [build for addon in listed for build in addon["addonVersions"]]
    if not builds:
        cause = f"EKS has no version of the add-on {name} for {minor}."
        raise SettingError("kubernetes.version", cause, "Set the version back until it has.", check="versions")
    offered = [it["addonVersion"] for it in builds]
    defaults = [
        it["addonVersion"]
        for it in builds
        if any(fit.get("defaultVersion") and fit["clusterVersion"] == minor for fit in it["compatibilities"])
    ]
    # Never back from one that somebody chose.
    return str(max([*(defaults or offered), *({live} & {*offered})], key=_numbers))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
