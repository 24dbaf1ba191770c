"""What the steps that harden a live cluster are told."""

from slipway.kubeadm.change_spec import Context
from slipway.kubeadm.spec import Machine
from slipway.payload import Payload


class Hardening(Payload):
    setting: Context
    control_planes: list[Machine]
    etcd: list[Machine]  # Those on hosts of their own.
    workers: list[Machine]
