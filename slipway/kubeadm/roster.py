"""The machines of a live kubeadm cluster, as the steps that joined them were told."""

from dataclasses import dataclass

from slipway.kubeadm.spec import Join, Machine
from slipway.kubernetes.stored import Stored


@dataclass(frozen=True)
class Inventory:
    """Empty on the other platforms."""

    control_planes: list[Machine]
    etcd: list[Machine]  # Those on hosts of their own.
    workers: list[Machine]

    @staticmethod
    def of(stored: Stored) -> "Inventory":
        # Where a run stopped halfway, a host may be in two steps, and the later one is right.
        joins = {join.machine.ssh.name: join for join in stored.all(Join)}
        ordered = [join for _, join in sorted(joins.items())]
        planes = [join for join in ordered if join.is_control_plane]
        return Inventory(
            [join.machine for join in planes],
            planes[0].cluster.etcd if planes else [],
            [join.machine for join in ordered if not join.is_control_plane],
        )
