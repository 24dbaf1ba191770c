"""An admin host at an address that nothing answers."""

from slipway.hosts import SshHost
from slipway.keys import generate
from slipway.kubeadm.spec import Machine
from slipway.machines import CloudMachine

KEY = generate()
MACHINE = CloudMachine(cloud="aws", id="i-1", settings={"secret_key": "hunter2/hunter2"})
HOST = SshHost(name="admin", address="192.0.2.1", user="u", private_key=KEY.private, host_key="k", machine=MACHINE)


def machine(name, instance=None):
    cloud = instance and CloudMachine(cloud="aws", id=instance, settings={})
    host = HOST.model_copy(update={"name": name, "address": name, "machine": cloud, "host_key": "known"})
    return Machine(ssh=host, address=name, node_name=name)
