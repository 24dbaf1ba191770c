"""What an interruption must not leave behind."""

import json
import re
from collections import Counter

from tools.rehearsal.proofs import expect
from tools.rehearsal.stage import Json, Stage

_ETCD_PKI = "/etc/kubernetes/pki/etcd"
_GROUP = "aws:autoscaling:groupName"
_MADE_UP_SUFFIX = re.compile(r"-[0-9a-f]{7}$")


def duplicates(inventory: list[Json], export: str) -> list[Json]:
    """Resources that state does not know, and that are named like another of their kind."""

    def key(item: Json) -> tuple[str, str]:
        return item["type"], _MADE_UP_SUFFIX.sub("", item["name"])

    def known_by(item: Json) -> str:
        """State knows a node group's instances only through their Auto Scaling group."""
        return str(item.get("tags", {}).get(_GROUP, item["id"]))

    named = [item for item in inventory if item["name"] and item["type"] != "dns-record"]
    counts = Counter(map(key, named))
    return [item for item in named if counts[key(item)] > 1 and known_by(item) not in export]


def surplus_nodes(inventory: list[Json], config: Json) -> int:
    """A duplicate inside a group that state knows shows only as more machines than the pools ask for."""
    grouped = [item for item in inventory if item["type"] == "instance" and _GROUP in item["tags"]]
    wanted: int = sum(pool["count"] for pool in config.get("slipway:pools", {}).values())
    return max(0, len(grouped) - wanted)


def state_is_settled(stage: Stage) -> str:
    """Returns the state."""
    export = stage.pulumi("stack", "export").stdout
    pending = [each["resource"]["urn"] for each in json.loads(export)["deployment"].get("pending_operations") or ()]
    expect(not pending, f"State has pending operations on {pending}.")
    return export


def nothing_is_doubled(stage: Stage) -> None:
    inventory = stage.inventory()
    doubled, surplus = duplicates(inventory, state_is_settled(stage)), surplus_nodes(inventory, stage.config)
    expect(not doubled, f"These were made twice: {doubled}")
    expect(not surplus, f"The node groups have {surplus} more machines than the pools ask for.")


def kubeadm_is_tidy(stage: Stage) -> None:
    """With stacked etcd, its members are the control planes and all of them vote. No bootstrap token is left."""
    if not stage.config["slipway:platform"].endswith("kubeadm"):
        return
    if not _addresses(stage, "etcd"):
        found = stage.kubectl("get", "pods", "--namespace=kube-system", "--selector=component=etcd", "--output=name")
        keys = [f"--cacert={_ETCD_PKI}/ca.crt", f"--cert={_ETCD_PKI}/server.crt", f"--key={_ETCD_PKI}/server.key"]
        listing = ["etcdctl", *keys, "member", "list", "--write-out=json"]
        listed = stage.kubectl("exec", "--namespace=kube-system", found.stdout.split()[0], "--", *listing)
        members = sorted((m["peerURLs"][0], m.get("isLearner", False)) for m in json.loads(listed.stdout)["members"])
        planes = sorted((f"https://{address}:2380", False) for address in _addresses(stage, "control-plane"))
        expect(members == planes, f"etcd's members (and whether they only learn) are {members}, not {planes}.")
    selector = "--field-selector=type=bootstrap.kubernetes.io/token"
    tokens = stage.kubectl("get", "secrets", "--namespace=kube-system", selector, "--output=name").stdout.split()
    expect(not tokens, f"Bootstrap tokens are left: {tokens}")


def _addresses(stage: Stage, role: str) -> list[str]:
    """By the cloud's account, or the stack file's, and not by the cluster's own."""
    if stage.machines:
        return [host["address"] for host in stage.machines.values() if role in host["roles"]]
    instances = stage.inventory("instance")
    return [item["privateAddress"] for item in instances if item["tags"].get("slipway-role") == role]
