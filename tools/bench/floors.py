"""The least time in which any installer could build a stack. It knows the stack's config, and nothing of the program.

Ready means that every node is Ready, and that a name under the wildcard reaches ingress through its balancer.
"""

from tools.bench import times as t

_AWS_SUBNETS = 2 * t.CALL  # The VPC, and then its subnets and security groups.
_AWS_WAY_OUT = _AWS_SUBNETS + t.NAT + t.CALL
_AWS_LISTENING = _AWS_SUBNETS + t.BALANCER + t.CALL
_AWS_HOST = _AWS_SUBNETS + t.EC2_INSTANCE + t.BOOT


def _kubeadm(installed, endpoint, control_planes, separate_etcd, workers):
    """kubeadm init needs its endpoint. Stacked etcd takes one new member at a time, and all else joins side by side."""
    founded = max(installed + t.ETCD * separate_etcd, endpoint) + t.INIT
    turns = min(control_planes - 1, 1) if separate_etcd else control_planes - 1
    last_ready = founded + max(turns * t.CONTROL_PLANE_JOIN, t.WORKER_JOIN * workers) + t.POD
    # Ingress needs only the first node that takes workloads, and that node's pod network.
    ingress = founded + t.WORKER_JOIN * workers + 2 * t.POD
    return max(last_ready, ingress) + t.HEALTH_CHECKS


def _aws_kubeadm(config):
    plane, installed = config.control_plane, max(_AWS_HOST, _AWS_WAY_OUT) + t.INSTALL
    return _kubeadm(installed, _AWS_LISTENING + t.TARGETS, plane.count, bool(plane.etcd), bool(config.pools))


def _ssh_kubeadm(config):
    planes, etcd, workers = (len(config.hosts_with(role)) for role in ("control-plane", "etcd", "worker"))
    return _kubeadm(t.INSTALL, t.PACKAGE, planes, bool(etcd), bool(workers))


def _eks(_):
    nodes = _AWS_SUBNETS + t.EKS_CLUSTER + t.NODE_GROUP
    return nodes + max(t.CALL + t.TARGETS, t.POD + t.HEALTH_CHECKS)


def _oke(_):
    """The VCN, its gateways, routes and subnets come first. The balancer can be made while the nodes are."""
    return 4 * t.CALL + t.OKE_CLUSTER + t.NODE_POOL + t.POD + t.HEALTH_CHECKS


def _okd(_):
    """The bootstrap machine starts while its balancer is made, and workers boot beside the control planes."""
    api = max(max(_AWS_HOST, _AWS_WAY_OUT) + t.OKD_API, _AWS_LISTENING + t.TARGETS)
    return api + max(t.OKD_BOOTSTRAP + t.OKD_OPERATORS, t.OKD_WORKER + t.OKD_ROUTERS)


_FLOORS = {"aws-kubeadm": _aws_kubeadm, "ssh-kubeadm": _ssh_kubeadm, "eks": _eks, "oke": _oke, "aws-okd": _okd}


def floor(config):
    return _FLOORS[config.platform](config)
