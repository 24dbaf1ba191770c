"""The platform ssh-kubeadm, as shared code sees it."""

from slipway.config.traits import Capability
from slipway.kubeadm import checks as kubeadm_checks
from slipway.kubeadm import traits as kubeadm
from slipway.kubeadm.backup import checks as backup_checks
from slipway.platforms.contract import Platform, lazy
from slipway.platforms.ssh_kubeadm import checks
from slipway.platforms.ssh_kubeadm.netboot import checks as netboot_checks

PLATFORM = Platform(
    name="ssh-kubeadm",
    title="kubeadm",
    capabilities=kubeadm.CAPABILITIES | Capability.EXISTING_HOSTS,
    cnis=kubeadm.CNIS,
    addons=kubeadm.ADDONS,
    checks={**kubeadm_checks.CHECKS, **checks.CHECKS, **netboot_checks.CHECKS, **backup_checks.EXISTING_HOSTS_CHECKS},
    preflight=lazy("slipway.platforms.ssh_kubeadm.preflight:examine"),
    build=lazy("slipway.components.platforms.ssh_kubeadm:build"),
    reinstall=lazy("slipway.platforms.ssh_kubeadm.netboot.reinstall:reinstall"),
    on_images=(
        "Slipway does not start its machines, so it cannot choose their disks",
        "Put containerd, kubelet, kubeadm and kubectl on them yourself: the install skips what it finds.",
    ),
)
