"""Every step and probe, by the name that state stores, with where its code is.

Old states run their stored commands against new code, so a name is kept for ever. The code may move. It is imported
only when it is needed, so that a stack loads no other cloud's SDK.
"""

from collections.abc import Callable, Mapping

STEPS = {
    "key": "slipway.ssh.keygen:make_key",
    "gate": "slipway.gates.gate:run_gate",
    "install": "slipway.gates.install:install",
    "refuse-destroy": "slipway.runtime.deletion:refuse_destroy",
    "aws-guard": "slipway.aws.teardown:guard",
    "aws-workload-cleanup": "slipway.aws.teardown:clean_up_workloads",
    "aws-sweep": "slipway.aws.teardown:sweep",
    "oci-guard": "slipway.oci.teardown:guard",
    "oci-workload-cleanup": "slipway.oci.teardown:clean_up_workloads",
    "oci-sweep": "slipway.oci.teardown:sweep",
    "oci-copy-state": "slipway.oci.state_copy:copy_state",
    "addons": "slipway.features.addons.reconcile:reconcile",
    "kubeadm-etcd": "slipway.kubeadm.etcd:start",
    "kubeadm-join": "slipway.kubeadm.membership:join",
    "kubeadm-kubeconfig": "slipway.kubeadm.membership:give_kubeconfig",
    "kubeadm-harden-hosts": "slipway.kubeadm.hardening:hosts",
    "kubeadm-harden-control-plane": "slipway.kubeadm.hardening:control_plane",
    "kubeadm-change-check": "slipway.kubeadm.upgrade:check",
    "kubeadm-change-upgrade": "slipway.kubeadm.upgrade:control_plane",
    "kubeadm-change-upgrade-workers": "slipway.kubeadm.upgrade:workers",
    "kubeadm-change-repair": "slipway.kubeadm.checkup:repair",
    "kubeadm-change-drain": "slipway.kubeadm.remove_node:empty",
    "kubeadm-change-workers": "slipway.kubeadm.remove_node:of_workers",
    "kubeadm-change-control-planes": "slipway.kubeadm.replace_control_planes:of_control_planes",
    "kubeadm-change-etcd": "slipway.kubeadm.replace_control_planes:of_etcd",
    "backup-vault": "slipway.kubeadm.backup.aws_storage:prepare",
    "backup-schedule": "slipway.kubeadm.backup.schedule:start",
    "backup-stop": "slipway.kubeadm.backup.schedule:stop",
    "backup-kept": "slipway.kubeadm.backup.schedule:say_kept",
    "restore-stage": "slipway.kubeadm.backup.restoring:stage",
    "restore": "slipway.kubeadm.backup.restoring:restore",
    "oke-grow": "slipway.platforms.oke.node_pools:grow_pools",
    "oke-roll": "slipway.platforms.oke.node_pools:roll_pools",
    "eks-grow": "slipway.platforms.eks.node_groups:grow_pools",
    "eks-roll": "slipway.platforms.eks.node_groups:roll_pools",
    "eks-kubeconfig": "slipway.platforms.eks.identity:give_kubeconfig",
    "eks-sweep": "slipway.platforms.eks.sweep:sweep",
    "okd-credentials": "slipway.platforms.aws_okd.root_secret:ensure",
    "okd-files": "slipway.platforms.aws_okd.files:make",
    "okd-kubeconfig": "slipway.platforms.aws_okd.files:give_kubeconfig",
    "okd-launch-bootstrap": "slipway.platforms.aws_okd.bootstrap:launch",
    "okd-remove-bootstrap": "slipway.platforms.aws_okd.bootstrap:remove",
    "okd-sweep": "slipway.platforms.aws_okd.sweep:sweep",
    "reset-host": "slipway.platforms.ssh_kubeadm.reset:reset",
}

PROBES = {
    "delegation": "slipway.gates.delegation:Delegation",
    "first-contact": "slipway.gates.hosts:FirstContact",
    "sentinel": "slipway.gates.hosts:Sentinel",
    "own": "slipway.gates.own:Own",
    "kubernetes-api": "slipway.kubernetes.probes.cluster:KubernetesApi",
    "nodes": "slipway.kubernetes.probes.cluster:Nodes",
    "first-nodes": "slipway.kubernetes.probes.cluster:FirstNodes",
    "kubelets": "slipway.kubernetes.probes.cluster:Kubelets",
    "pod-network": "slipway.kubernetes.probes.pod_network:PodNetwork",
    "ingress": "slipway.kubernetes.probes.workloads:Ingress",
    "rollout": "slipway.kubernetes.probes.workloads:Rollout",
    "running": "slipway.kubernetes.probes.workloads:Running",
    "aws-instance-profile": "slipway.aws.probes:InstanceProfile",
    "aws-target-health": "slipway.aws.probes:TargetHealth",
    "autoscaling": "slipway.features.addons.probes:Autoscaling",
    "addon": "slipway.features.addons.probes:AddonRollout",
    "served-certificate": "slipway.features.addons.probes:ServedCertificate",
    "backups": "slipway.kubeadm.backup.probe:Backups",
    "okd-console": "slipway.platforms.aws_okd.probes:Console",
    "okd-nodes": "slipway.platforms.aws_okd.nodes:JoinedNodes",
    "okd-operators": "slipway.platforms.aws_okd.probes:Operators",
    "okd-first-api": "slipway.platforms.aws_okd.probes:FirstApi",
    "okd-bootstrap-complete": "slipway.platforms.aws_okd.probes:BootstrapComplete",
    "eks-access-entry": "slipway.platforms.eks.identity:AccessEntry",
    "eks-node-groups": "slipway.platforms.eks.probes:NodeGroups",
    "eks-addons": "slipway.platforms.eks.probes:Addons",
    "oci-resolver": "slipway.platforms.oke.probes:Resolver",
    "oci-instance-principal": "slipway.platforms.oke.probes:InstancePrincipal",
    "adoption": "slipway.platforms.ssh_kubeadm.adoption:Adoption",
    "fitness": "slipway.platforms.ssh_kubeadm.adoption:HostChecks",
}


def name_in(table: Mapping[str, str], code: Callable[..., object]) -> str:
    """Raises KeyError for a function or a class that is not listed."""
    return {location: name for name, location in table.items()}[f"{code.__module__}:{code.__name__}"]
