"""What one machine's install needs."""

from typing import Self
from urllib.parse import urlsplit

from slipway.config.addresses import is_ip_address
from slipway.config.model import Config
from slipway.egress.settings import Egress
from slipway.hosts import SshHost
from slipway.payload import Payload
from slipway.platforms.ssh_kubeadm.netboot.boot_host import digest

STEP = "debian"
LEAST_DISK_GB = 10


class NetInstall(Payload):
    cluster: str
    boot: SshHost
    machine: SshHost  # With no host key yet.
    public_key: str
    mac: str
    disk: str
    erase: bool
    gateway: str | None
    resolvers: list[str]
    site: str  # A name that its resolver must know, unless it will need none.
    seconds: int
    boot_seconds: int  # For the machine to be turned on, and later to start from its disk.

    @classmethod
    def of(cls, config: Config, *, boot: SshHost, machine: SshHost, public_key: str) -> Self:
        settings, egress = config.hosts[machine.name].install, Egress.of(config)
        assert settings is not None
        archive = egress.package("http://deb.debian.org/debian")
        site = str(urlsplit(egress.proxy if egress.is_proxied(archive) else archive).hostname)
        return cls(
            cluster=config.name,
            boot=boot,
            machine=machine,
            public_key=public_key,
            site="" if is_ip_address(site) else site,
            seconds=config.timeouts.install,
            boot_seconds=config.timeouts.ssh,
            **settings.model_dump(),
        )

    @property
    def path(self) -> str:
        return f"hosts.{self.machine.name}.install"


def identity(name: str, address: str, disk: str) -> str:
    """An install that has finished counts only for the same of these."""
    return digest(name, address, disk)
