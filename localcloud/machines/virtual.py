"""Virtual machines: QEMU with empty disks, and a network card to boot from."""

import base64
import re
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from localcloud import kernel
from localcloud.errors import LocalcloudError
from localcloud.machines import runtime
from localcloud.processes import Process
from localcloud.toolchain import VMS_VARIABLE, qemu
from localcloud.toolchain.system import SYSTEM_PATH
from localcloud.world import World

_GUEST = Path(__file__).with_name("guest")
_SHARE = "/.localcloud"
# systemd takes units from the firmware. So a guest gets the programs that all hosts share, whatever is on its disk.
_UNITS = {
    "extra-unit.localcloud.service": (
        "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target\nBefore=sysinit.target\n"
        "[Service]\nType=oneshot\nRemainAfterExit=yes\n"
        f"ExecStart=mount --mkdir -t 9p -o ro,trans=virtio,cache=loose,msize=512000 localcloud {_SHARE}\n"
        f"ExecStart=sh {_SHARE}/virtual.sh\n"
    ),
    "unit-dropin.sysinit.target": "[Unit]\nWants=localcloud.service\n",
    "unit-dropin.containerd.service": f"[Service]\nEnvironment=PATH={_SHARE}/shims:{SYSTEM_PATH}\n",
}


def has_kvm() -> bool:
    """Some machines have the device without the processor's support, and run only kernels that were built for that."""
    return Path("/dev/kvm").exists() and bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))


class VirtualMachines:
    def __init__(self, world: World) -> None:
        self._world = world
        self._commands: dict[str, list[str]] = {}
        self._running: dict[str, Process] = {}

    def add(self, name: str, *, rack: str, mac: str, disks: Sequence[int], uefi: bool) -> list[str]:
        """It stays off. Returns its disks' files, which the guest sees as /dev/vda and so on."""
        if not self._world.toolchain.has_vms:
            raise LocalcloudError(f"this world has no virtual machines. Start one with {VMS_VARIABLE}=1.")
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,62}", name) or name in self._commands:
            raise LocalcloudError(f"{name!r} is taken, or is no name. Use lower-case letters, digits and hyphens.")
        if not re.fullmatch(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", mac):
            raise LocalcloudError(f"{mac!r} is not a MAC address. Write one such as 52:54:00:00:00:01.")
        tap, folder = self._world.fabric.tap(rack), self._world.directory / "vms" / name
        folder.mkdir(parents=True)
        processor = ("-accel", "kvm", "-cpu", "host", "-smp", "2") if has_kvm() else ("-accel", "tcg")
        command = [*qemu.command(), "-machine", "q35", *processor, "-m", "2560", "-display", "none"]
        command += ["-monitor", "unix:monitor,server,nowait", "-serial", "file:serial.log", "-device", "virtio-rng-pci"]
        command += ["-netdev", f"tap,id=net,ifname={tap},script=no,downscript=no"]
        # Without the card's ROM, which is iPXE, the firmware's own PXE client runs.
        command += ["-device", f"virtio-net-pci,netdev=net,mac={mac},bootindex=NETWORK" + ",romfile=" * uefi]
        if uefi:
            shutil.copy(qemu.uefi("VARS"), folder / "variables")
            command += ["-drive", f"if=pflash,format=raw,readonly=on,file={qemu.uefi('CODE')}"]
            command += ["-drive", "if=pflash,format=raw,file=variables"]
        for number, gigabytes in enumerate(disks):
            with (folder / f"disk{number}").open("wb") as disk:
                disk.truncate(gigabytes << 30)
            command += ["-drive", f"if=none,id=disk{number},format=raw,cache=unsafe,file=disk{number}"]
            command += ["-device", f"virtio-blk-pci,drive=disk{number},serial={name}-{number},bootindex={number + 1}"]
        command += ["-virtfs", f"local,path={self._share},mount_tag=localcloud,security_model=none,readonly=on"]
        for unit, text in _UNITS.items():
            encoded = base64.b64encode(text.encode()).decode()
            command += ["-smbios", f"type=11,value=io.systemd.credential.binary:systemd.{unit}={encoded}"]
        self._commands[name] = ["env", f"--chdir={folder}", *command]
        return [str(folder / f"disk{number}") for number in range(len(disks))]

    def power(self, name: str, on: bool, disk_first: bool = False) -> None:
        """Turning on one that runs resets it."""
        if name not in self._commands:
            raise LocalcloudError(f"there is no virtual machine {name!r}. Add it with `localcloud vm add`.")
        if name in self._running:
            self._running.pop(name).kill()
        if on:
            command = [it.replace("=NETWORK", "=99" if disk_first else "=0") for it in self._commands[name]]
            self._running[name] = self._world.processes.spawn(f"vm-{name}", command)

    @cached_property
    def _share(self) -> Path:
        share = self._world.directory / "vms.share"
        for destination, source in runtime.shared(self._world.toolchain).items():
            (target := share / Path(destination).relative_to(_SHARE)).mkdir(parents=True)
            kernel.bind(source, target)
        (share / "shims").mkdir()
        Path(shutil.copy(_GUEST / "runc.py", share / "shims/runc")).chmod(0o755)
        shutil.copy(_GUEST / "virtual.sh", share)
        shutil.copy(self._world.ca_certificate, share / "localcloud.crt")
        return share
