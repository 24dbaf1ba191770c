"""Helm on the admin host, and its record of releases."""

import json
from dataclasses import dataclass

from slipway import ssh
from slipway.hosts import SshHost
from slipway.kubernetes.kubectl import KubectlError
from slipway.scripts import Script

# Helm keeps these labels with each revision. The first is what makes a release Slipway's.
DIGEST, RANK = "slipway-addon", "slipway-rank"


@dataclass(frozen=True)
class Installed:
    name: str
    namespace: str
    revisions: list[dict[str, str]]  # Their labels, the newest last.

    @property
    def last(self) -> dict[str, str]:
        return self.revisions[-1]

    @property
    def ours(self) -> bool:
        return DIGEST in self.last

    @property
    def ever_worked(self) -> bool:
        return any(it["status"] in ("deployed", "superseded", "uninstalling") for it in self.revisions)


def installed(admin: SshHost) -> dict[tuple[str, str], Installed]:
    """By name and namespace. It first ends any Helm that an earlier call left running."""
    result = ssh.run(admin, Script("helm-releases"), attempts=ssh.PERSISTENT)
    if result.status:
        raise KubectlError(admin, "get", result.complaint)
    rows = [(line.partition(" ")[0], json.loads(line.partition(" ")[2])) for line in result.stdout.splitlines()]
    found: dict[tuple[str, str], Installed] = {}
    for namespace, labels in sorted((it for it in rows if "version" in it[1]), key=lambda it: int(it[1]["version"])):
        name = labels["name"]
        found.setdefault((name, namespace), Installed(name, namespace, [])).revisions.append(labels)
    return found


def run(admin: SshHost, *arguments: str, values: str = "{}", seconds: int = 120) -> ssh.Result:
    data = json.dumps({"arguments": arguments, "values": json.loads(values)})
    return ssh.run(admin, Script("helm", seconds), data, attempts=ssh.PERSISTENT)


def complaint(result: ssh.Result) -> str:
    """Without the warnings before it."""
    _, found, said = result.complaint.partition("Error: ")
    return (said if found else result.complaint).removeprefix("UPGRADE FAILED: ").strip()
