"""A rack that has a DHCP server of its own, and virtual machines with empty disks."""

from collections.abc import Sequence
from pathlib import Path

from tools.rehearsal.stage import Stage

# It hands out a resolver that answers nothing, which no installed machine may take.
_DHCP = (
    "apt-get update && apt-get install -y --no-install-recommends dnsmasq-base && dnsmasq --port=0 "
    "--dhcp-range=192.0.2.100,192.0.2.199 --dhcp-option=option:router,192.0.2.254 "
    "--dhcp-option=option:dns-server,192.0.2.253"
)


def start_dhcp(stage: Stage) -> None:
    stage.localcloud("machine", "add", "dhcp", "192.0.2.2")
    stage.localcloud("exec", "dhcp", "--", "sh", "-c", _DHCP)


def add_vm(stage: Stage, name: str, mac: str, *flags: str) -> Sequence[Path]:
    """Gives its disks' files. The world must have been started with LOCALCLOUD_VMS=1."""
    return [Path(it) for it in stage.localcloud("vm", "add", name, "192.0.2.99", mac, *flags).stdout.split()]
