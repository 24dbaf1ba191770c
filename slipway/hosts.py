"""A host that SSH reaches. Whatever runs on hosts is written against this, whichever cloud made them."""

from slipway.machines import CloudMachine
from slipway.payload import Payload, Secret


class SshHost(Payload):
    name: str
    address: str
    user: str
    private_key: Secret  # Empty for a jump host, which is not the stack's and takes the operator's agent.
    host_key: str
    port: int = 22
    bastion: "SshHost | None" = None
    machine: CloudMachine | None = None  # To ask the cloud why it does not answer.
    key_alias: str = ""  # The name in its host certificate, if that is not its address.

    @property
    def own_bastion(self) -> "SshHost | None":
        """Its bastion, unless that is only a jump host."""
        return self.bastion if self.bastion and self.bastion.private_key else None

    def __str__(self) -> str:
        return f"{self.name} ({self.address})"


def host_section(alias: str, known_hosts: str, **options: object) -> str:
    """Of an ssh_config. It trusts only that file's key for the alias, and never asks a question."""
    options |= {"HostKeyAlias": alias, "UserKnownHostsFile": known_hosts, "GlobalKnownHostsFile": "/dev/null"}
    options |= {"StrictHostKeyChecking": "yes", "UpdateHostKeys": "no", "BatchMode": "yes"}
    options |= {"ConnectTimeout": 15, "ServerAliveInterval": 30}
    return f"Host {alias}\n" + "".join(f"  {option} {value}\n" for option, value in options.items())
