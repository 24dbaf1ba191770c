"""kubectl on the admin host."""

import json

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.kubernetes.objects import Kinds, T
from slipway.scripts import Script, lines


class KubectlError(SlipwayError):
    def __init__(self, admin: SshHost, verb: str, stderr: str) -> None:
        super().__init__(
            f"kubectl {verb} failed on {admin}: {stderr.splitlines()[-1]}",
            "Check that the cluster is running, and that the firewall rules let the admin host reach its API's port.",
        )
        self.stderr = stderr


def kubectl(admin: SshHost, *arguments: str, stdin: str = "") -> str:
    result = ssh.run(admin, Script("kubectl"), lines(*arguments, "") + stdin)
    if result.status:
        raise KubectlError(admin, arguments[0], result.complaint)
    return result.stdout


def get(admin: SshHost, kinds: Kinds[T], *flags: str) -> list[T]:
    items: list[T] = json.loads(kubectl(admin, "get", kinds, *flags, "--output=json"))["items"]
    return items
