"""What each verb does with its input."""

from collections.abc import Callable
from typing import Any

from slipway.features.addons import verbs as addons
from slipway.features.pools import verbs as pools
from slipway.kubeadm import verbs as kubeadm
from slipway.kubeadm.backup import verbs as backup
from slipway.platforms.aws_okd import verbs as okd
from slipway.platforms.eks import verbs as eks
from slipway.runtime.report import report

PROBES = {
    "first-contact": "slipway.gates.hosts:FirstContact",
    "sentinel": "slipway.gates.hosts:Sentinel",
    "kubernetes-api": "slipway.kubernetes.probes.cluster:KubernetesApi",
    "nodes": "slipway.kubernetes.probes.cluster:Nodes",
    "ingress": "slipway.kubernetes.probes.workloads:Ingress",
    "rollout": "slipway.kubernetes.probes.workloads:Rollout",
    "first-nodes": "slipway.kubernetes.probes.first_nodes:FirstNodes",
    "pod-network": "slipway.kubernetes.probes.pod_network:PodNetwork",
    "kubelets": "slipway.kubernetes.probes.kubelets:Kubelets",
    "own": "slipway.gates.own:Own",
    "adoption": "slipway.platforms.ssh_kubeadm.adoption:Adoption",
    "fitness": "slipway.platforms.ssh_kubeadm.fitness:Fitness",
    "delegation": "slipway.gates.delegation:Delegation",
    "oci-resolver": "slipway.platforms.oke.probes:Resolver",
    "oci-instance-principal": "slipway.platforms.oke.probes:InstancePrincipal",
    "aws-instance-profile": "slipway.aws.probes:InstanceProfile",
    "aws-target-health": "slipway.aws.probes:TargetHealth",
    **backup.PROBES,
    **addons.PROBES,
    **eks.PROBES,
    **okd.PROBES,
}


def _key(_: Any) -> None:
    from slipway.keys import generate

    print(generate().model_dump_json())


def _gate(data: Any) -> None:
    from slipway.gates.cancel import unless_run_failed
    from slipway.gates.probe import GateRequest
    from slipway.gates.wait import wait

    gate = GateRequest.model_validate(data)
    look = unless_run_failed(gate.name, gate.load_probe().look)
    passed = wait(gate.name, look, seconds=gate.seconds, passes=gate.passes, setting=gate.setting, report=report)
    print(passed.value, end="")


def _install(data: Any) -> None:
    from slipway.gates.install import Install

    Install.model_validate(data).run(report)


def _oci_guard(data: Any) -> None:
    from slipway.oci import footprint, teardown

    teardown.guard(footprint.Footprint.model_validate(data), report)


def _oci_workload_cleanup(data: Any) -> None:
    from slipway.oci import footprint, teardown

    teardown.clean_up_workloads(footprint.Workloads.model_validate(data), report)


def _oci_sweep(data: Any) -> None:
    from slipway.oci import footprint, teardown

    teardown.sweep(footprint.Footprint.model_validate(data), report)


def _aws_guard(data: Any) -> None:
    from slipway.aws import footprint, teardown

    teardown.guard(footprint.Footprint.model_validate(data), report)


def _aws_workload_cleanup(data: Any) -> None:
    from slipway.aws import footprint, teardown

    teardown.clean_up_workloads(footprint.Workloads.model_validate(data), report)


def _aws_sweep(data: Any) -> None:
    from slipway.aws import footprint, teardown

    teardown.sweep(footprint.Footprint.model_validate(data), report)


def _kubeadm_etcd(data: Any) -> None:
    from slipway.kubeadm import etcd, spec

    etcd.start(spec.EtcdCluster.model_validate(data), report)


def _kubeadm_join(data: Any) -> None:
    from slipway.kubeadm import membership, spec

    membership.join(spec.Join.model_validate(data), report)


def _kubeadm_kubeconfig(data: Any) -> None:
    from slipway.kubeadm import membership, spec

    membership.give_kubeconfig(spec.AdminKubeconfig.model_validate(data))


def _kubeadm_harden_hosts(data: Any) -> None:
    from slipway.kubeadm import hardening, hardening_spec

    hardening.hosts(hardening_spec.Hardening.model_validate(data), report)


def _kubeadm_harden_control_plane(data: Any) -> None:
    from slipway.kubeadm import hardening, hardening_spec

    hardening.control_plane(hardening_spec.Hardening.model_validate(data), report)


def _reset_host(data: Any) -> None:
    from slipway.platforms.ssh_kubeadm.reset import Reset

    Reset.model_validate(data).run(report)


def _refuse_destroy(data: Any) -> None:
    from slipway.runtime.protection import Protected

    Protected.model_validate(data).refuse_destroy()


def _copy_state(data: Any) -> None:
    from slipway.oci.state_copy import CopyRequest

    print(CopyRequest.model_validate(data).run())


VERBS: dict[str, Callable[[Any], None]] = {
    "key": _key,
    "gate": _gate,
    "install": _install,
    "kubeadm-etcd": _kubeadm_etcd,
    "kubeadm-join": _kubeadm_join,
    "kubeadm-kubeconfig": _kubeadm_kubeconfig,
    "kubeadm-harden-hosts": _kubeadm_harden_hosts,
    "kubeadm-harden-control-plane": _kubeadm_harden_control_plane,
    "reset-host": _reset_host,
    "refuse-destroy": _refuse_destroy,
    "oci-copy-state": _copy_state,
    "oci-guard": _oci_guard,
    "oci-workload-cleanup": _oci_workload_cleanup,
    "oci-sweep": _oci_sweep,
    "aws-guard": _aws_guard,
    "aws-workload-cleanup": _aws_workload_cleanup,
    "aws-sweep": _aws_sweep,
    **backup.VERBS,
    **addons.VERBS,
    **eks.VERBS,
    **kubeadm.VERBS,
    **okd.VERBS,
    **pools.VERBS,
}
