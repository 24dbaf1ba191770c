"""The least time in which any installer could build a stack. It knows the stack's config, and nothing of the program.

Ready means that every node is Ready, and that a name under the wildcard reaches ingress through its load balancer.
"""

from collections.abc import Callable

from slipway.config.model import Config
from tools.bench import times as t

_AWS_SUBNETS = 2 * t.CALL  # The VPC, and then its subnets and security groups.
_AWS_EGRESS = _AWS_SUBNETS + t.NAT + t.CALL
_AWS_LISTENING = _AWS_SUBNETS + t.LOAD_BALANCER + t.CALL
_AWS_HOST = _AWS_SUBNETS + t.EC2_INSTANCE + t.BOOT


def _kubeadm(*, installed: int, endpoint: int, control_planes: int, separate_etcd: bool, workers: bool) -> int:
    """kubeadm init needs its endpoint. Stacked etcd takes one new member at a time, and all else joins side by side."""
    founded = max(installed + t.ETCD * separate_etcd, endpoint) + t.INIT
    turns = min(control_planes - 1, 1) if separate_etcd else control_planes - 1
    last_ready = founded + max(turns * t.CONTROL_PLANE_JOIN, t.WORKER_JOIN * workers) + t.POD
    # Ingress needs only the first node that takes workloads, and that node's pod network.
    ingress = founded + t.WORKER_JOIN * workers + 2 * t.POD
    return max(last_ready, ingress) + t.HEALTH_CHECKS


def _aws_kubeadm(config: Config) -> int:
    plane, installed = config.control_plane, max(_AWS_HOST, _AWS_EGRESS) + t.INSTALL
    assert plane
    return _kubeadm(
        installed=installed,
        endpoint=_AWS_LISTENING + t.TARGETS,
        control_planes=plane.count,
        separate_etcd=bool(plane.etcd),
        workers=bool(config.pools),
    )


def _ssh_kubeadm(config: Config) -> int:
    planes, etcd, workers = (len(config.hosts_with(role)) for role in ("control-plane", "etcd", "worker"))
    return _kubeadm(
        installed=t.INSTALL, endpoint=t.PACKAGE, control_planes=planes, separate_etcd=bool(etcd), workers=bool(workers)
    )


def _eks(_: Config) -> int:
    nodes = _AWS_SUBNETS + t.EKS_CLUSTER + t.NODE_GROUP
    return nodes + max(t.CALL + t.TARGETS, t.POD + t.HEALTH_CHECKS)


def _oke(_: Config) -> int:
    """The VCN, its gateways, routes and subnets come first. The load balancer can be made while the nodes are."""
    return 4 * t.CALL + t.OKE_CLUSTER + t.NODE_POOL + t.POD + t.HEALTH_CHECKS


def _okd(_: Config) -> int:
    """The bootstrap machine starts while its load balancer is made, and workers boot beside the control planes."""
    api = max(max(_AWS_HOST, _AWS_EGRESS) + t.OKD_API, _AWS_LISTENING + t.TARGETS)
    return api + max(t.OKD_BOOTSTRAP + t.OKD_OPERATORS, t.OKD_WORKER + t.OKD_ROUTERS)


_FLOORS: dict[str, Callable[[Config], int]] = {
    "aws-kubeadm": _aws_kubeadm,
    "ssh-kubeadm": _ssh_kubeadm,
    "eks": _eks,
    "oke": _oke,
    "aws-okd": _okd,
}


def floor(config: Config) -> int:
    return _FLOORS[config.platform.name](config)
