"""The admin host's kubeconfig. It holds no credential: kubectl asks the plugin for a token each time."""

import json

from slipway import ssh
from slipway.errors import SlipwayError
from slipway.hosts import SshHost
from slipway.payload import Payload
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.scripts import Script

_PLUGIN = "/usr/local/bin/eks-token"


class Endpoint(Payload):
    cluster: str
    region: str
    url: str
    authority: str  # Its public certificate.

    def kubeconfig(self) -> str:
        name, server = self.cluster, {"server": self.url, "certificate-authority-data": self.authority}
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": _PLUGIN,
            "args": [self.region, name],
            "interactiveMode": "Never",
        }
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": name, "cluster": server}],
                "users": [{"name": "admin-host", "user": {"exec": plugin}}],
                "contexts": [{"name": name, "context": {"cluster": name, "user": "admin-host"}}],
                "current-context": name,
            }
        )


class AdminKubeconfig(Payload):
    host: SshHost
    endpoint: Endpoint


@step()
def give_kubeconfig(request: AdminKubeconfig, report: Report) -> None:
    script = Script("install-kubeconfig", as_root=True)
    result = ssh.run(request.host, script, request.endpoint.kubeconfig(), attempts=ssh.PERSISTENT)
    if result.status:
        cause = f"The cluster's kubeconfig could not be written on {request.host}: {result.complaint}"
        raise SlipwayError(cause, "Check sudo and the disk there, and run `pulumi up -s STACK` again.")
