"""A host that SSH reaches. Whatever runs on hosts is written against this, whichever cloud made them."""

from slipway.machines import CloudMachine
from slipway.payload import Payload, Secret


class SshHost(Payload):
    name: str
    address: str
    user: str
    private_key: Secret
    host_key: str
    port: int = 22
    bastion: "SshHost | None" = None
    machine: CloudMachine | None = None  # To ask the cloud why it does not answer.

    def __str__(self) -> str:
        return f"{self.name} ({self.address})"
