"""The inputs of the steps that change a live cluster."""

from slipway.aws.node_removal import AwsNodeRemoval
from slipway.gates.retry import Retry
from slipway.hosts import SshHost
from slipway.kubeadm.backup.spec import Cluster
from slipway.kubeadm.spec import ClusterSpec, Join, Machine
from slipway.payload import Payload
from slipway.runtime.report import Report


class Context(Payload):
    """What every change needs: the admin host, the deadlines, and the cloud's load balancers if there are any."""

    admin: SshHost
    api_seconds: int
    node_seconds: int
    drain_seconds: int
    lock_seconds: int
    cloud: AwsNodeRemoval | None = None

    def api_retry(self, name: str, report: Report) -> Retry:
        return Retry(name, self.api_seconds, report, setting="timeouts.api")

    def node_retry(self, name: str, report: Report) -> Retry:
        return Retry(name, self.node_seconds, report, setting="timeouts.nodes")


class Change(Payload):
    setting: Context
    outgoing: list[Machine]  # They leave the cluster in this run, and may be dead already.
    marks: list[str]  # The outgoing machines' IDs, which tell this change from an earlier one of the same hosts.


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
    control_planes: list[Machine]  # They issue a kubeconfig, if the admin host may lack one.


class ReplaceWorkers(Change):
    successor: Machine | None = None


class ReplaceControlPlanes(Change):
    joins: list[Join]


class ReplaceEtcd(Change):
    cluster: ClusterSpec
    control_planes: list[Machine]  # The outgoing ones included.


class Hardening(Payload):
    setting: Context
    control_planes: list[Machine]
    etcd: list[Machine]  # Those on hosts of their own.
    workers: list[Machine]
