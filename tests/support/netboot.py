"""A machine that is to be installed, and what its boot host may say of it."""

from slipway.platforms.ssh_kubeadm.netboot.boot_host import Progress, Subnet
from slipway.platforms.ssh_kubeadm.netboot.spec import NetInstall
from tests.support.company import config_of
from tests.support.config import HOSTS
from tests.support.hosts import HOST, KEY

MAC = "52:54:00:00:00:21"
SUBNET = Subnet(server="192.0.2.10", netmask="255.255.255.0", gateway="192.0.2.254", resolvers=["192.0.2.53"])


def hosts(**install):
    """Those of `metal`, with node1 to be installed from edge."""
    edge = HOSTS["edge"] | {"roles": [*HOSTS["edge"]["roles"], "boot"]}
    return HOSTS | {"edge": edge, "node1": HOSTS["node1"] | {"install": {"mac": MAC, "disk": "/dev/sda"} | install}}


def request(settings=None, **install):
    config = config_of("metal", hosts=hosts(**install), **settings or {})
    boot, machine = (HOST.model_copy(update={"name": it, "machine": None}) for it in ("edge", "node1"))
    machine = machine.model_copy(update={"address": "192.0.2.21"})
    return NetInstall.of(config, boot=boot, machine=machine, public_key=KEY.public)


def progress(*fetched, dhcp=(), order=None, silent=0, **said):
    reports = dict.fromkeys(fetched, "") | {name.replace("_", "-"): text for name, text in said.items()}
    return Progress(network=SUBNET, order=order, reports=reports, dhcp_log=list(dhcp), silent_seconds=silent)
