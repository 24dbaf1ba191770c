"""What the steps that change a live cluster are told."""

from slipway.aws.node_removal import AwsNodeRemoval
from slipway.hosts import SshHost
from slipway.kubeadm.backup.spec import Cluster
from slipway.kubeadm.spec import ClusterSpec, Join, Machine
from slipway.payload import Payload


class Context(Payload):
    """Where a change takes place."""

    admin: SshHost
    api_seconds: int
    node_seconds: int
    drain_seconds: int
    lock_seconds: int
    cloud: AwsNodeRemoval | None = None


class Change(Payload):
    setting: Context
    outgoing: list[Machine]  # They leave the cluster in this run, and may be dead already.
    marks: list[str]  # Of the outgoing. They tell this change from an earlier one of the same hosts.


class Upgrade(Change):
    version: str
    etcd: list[Machine]
    control_planes: list[Machine]  # Both lists include the outgoing.
    workers: list[Machine]


class UpgradeCheck(Upgrade):
    cluster: Cluster | None = None  # For the backup's manifest. Older releases took none.
    has_backups: bool = False


class Repair(Change):
    etcd: list[Machine]
    control_planes: list[Machine]
    workers: list[Machine]


class Drain(Change):
    control_planes: list[Machine]  # To ask for a kubeconfig, if the admin host may lack one.


class ReplaceWorkers(Change):
    successor: Machine | None = None


class ReplaceControlPlanes(Change):
    joins: list[Join]


class ReplaceEtcd(Change):
    cluster: ClusterSpec
    control_planes: list[Machine]  # With the outgoing ones.
