"""How far a machine has come, from its first DHCP request to its report of a host key, and why it stops there."""

import re

from slipway import ports
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.platforms.ssh_kubeadm.netboot.boot_host import Progress
from slipway.platforms.ssh_kubeadm.netboot.order import subnet_of
from slipway.platforms.ssh_kubeadm.netboot.spec import LEAST_DISK_GB, NetInstall

_FETCH_SECONDS = 180
_START_SECONDS = 600  # Drivers load and a switch's port comes up.
_SILENT_SECONDS = 300
_LOG_LINES = 15
_MAC = re.compile(r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}")
_AGAIN = "The next `pulumi up -s STACK` restarts the installer."


def follow(request: NetInstall, progress: Progress) -> Observation:
    """Ready once the installer has finished. The value is the host key."""
    reports, name = progress.reports, request.machine.name
    if "second-host-key" in reports:
        fix = f"Find the other machine that uses this MAC address, and then run `slipway reinstall -s STACK {name}`."
        return Never(f"two different host keys were reported for {name}, so neither is trusted", fix, "host key")
    if key := progress.host_key:
        if not re.fullmatch(r"ssh-ed25519 [A-Za-z0-9+/]{68}", key):
            return Never(
                f"{name} reported no Ed25519 host key", f"Run `slipway reinstall -s STACK {name}`.", "host key"
            )
        return Ready(f"Debian is installed on {name}", key)
    if "refusal" in reports:
        return _refusal(request, progress)
    return _in_installer(request, progress) if "log" in reports else _before_installer(request, progress)


def is_running(request: NetInstall, progress: Progress) -> bool:
    return "log" in progress.reports and isinstance(seen := follow(request, progress), NotYet) and seen.patience is None


def _before_installer(request: NetInstall, progress: Progress) -> NotYet:
    name, mac, boot, reports = request.machine.name, request.mac, request.boot.name, progress.reports
    if "preseed" in reports:
        return NotYet(
            f"the installer on {name} has its answers, and has sent no log", "Look at its console.", _FETCH_SECONDS
        )
    if "initrd.gz" in reports:
        fix = (
            "Look at its console. The installer may lack a driver or firmware for the network card, "
            "or the switch's port may be in another VLAN once the system is up."
        )
        saw = f"{name} has loaded the installer, which has not called from {request.machine.address}"
        return NotYet(saw, fix, _START_SECONDS, "route")
    if "boot.ipxe" in reports:
        fix = "Look at its console for iPXE's error. The installer needs 1 GB of memory and an amd64 processor."
        return NotYet(f"iPXE on {name} has its script, and has not fetched the installer", fix, _START_SECONDS, "port")
    if any(line.startswith("sent ") and f"/{name}/" in line for line in progress.dhcp_log):
        fix = f"Turn Secure Boot off, since iPXE is not signed. Let TCP {ports.BOOT_SERVER} through to {boot}."
        return NotYet(f"{name} has fetched iPXE, which has not asked for its script", fix, _FETCH_SECONDS, "port")
    asked = {it: line for line in progress.dhcp_log for it in _MAC.findall(line)}
    if mac in asked:
        fix = (
            "The site's DHCP server must lend it an address, and name no boot file of its own. "
            f"Let UDP 69 and 4011 and TCP {ports.BOOT_SERVER} through to {boot}. Only amd64 machines get a file."
        )
        return NotYet(
            f"{name} ({mac}) has asked by DHCP, and has not fetched its boot file", fix, _FETCH_SECONDS, "port"
        )
    unknown = sorted(it for it, line in asked.items() if "ignored" in line)
    others = f"These did ask, and are not listed: {', '.join(unknown)}" if unknown else "No unknown machine has asked"
    fix = f"Turn it on or reset it, with network boot first, on the segment of {boot}. Check {request.path}.mac."
    return NotYet(f"{boot} has seen no DHCP request from {name} ({mac}). {others}", fix, request.boot_seconds, "route")


def _in_installer(request: NetInstall, progress: Progress) -> NotYet:
    name, log = request.machine.name, progress.reports["log"].splitlines()
    plain = [line for line in log if " debconf: " not in line]
    shown = "\n".join(["Its log ends:", *plain[-_LOG_LINES:]])
    if question := _open_question(log):
        fault = progress.reports.get("archive-fault")
        cause = f"{request.boot.name} could not fetch {fault}. Check its egress" if fault else "Remove the cause"
        return NotYet(
            f"the installer on {name} has failed, at {question}. {shown}", f"{cause}. {_AGAIN}", 15, "boot script"
        )
    if progress.silent_seconds > _SILENT_SECONDS:
        fix = "Look at its console and its power. Then run `pulumi up -s STACK`, and reset it."
        return NotYet(f"the installer on {name} has stopped reporting. {shown}", fix, 0, "boot script")
    doing = f"is writing {progress.reports['writing'].strip()}" if "writing" in progress.reports else "has started"
    return NotYet(f"the installer on {name} {doing}", f"Look at its console. {shown}", link="boot script")


def _open_question(log: list[str]) -> str | None:
    """Nobody is there to answer one."""
    dialogue = "\n".join(line.partition(" debconf: ")[2] for line in log if " debconf: " in line)
    found = re.search(r"--> INPUT \w+ (\S+)\n<-- 0 question will be asked\n(?:(?!--> GO).*\n)*--> GO\s*\Z", dialogue)
    return found[1] if found else None


def _refusal(request: NetInstall, progress: Progress) -> Never:
    kind, _, evidence = progress.reports["refusal"].strip().partition(" ")
    name, disk, path, found = request.machine.name, request.disk, request.path, ", ".join(evidence.splitlines())
    if kind == "resolver":
        resolvers = ", ".join(subnet_of(request, progress.network).resolvers)
        fix = f"Set {path}.resolvers to name servers that know it, and check {path}.gateway. {_AGAIN}"
        return Never(f"{name} has the wrong resolver: {resolvers} gives it no address for {found}", fix, "name")
    if kind == "in-use":
        fix = f"To destroy that, set {path}.erase to true. Or name another disk. {_AGAIN}"
        return Never(f"{disk} of {name} is not empty, so it was not written. It holds {found}", fix, "boot script")
    if kind == "unsure":
        saw = f"{disk} of {name} holds data, and that name may mean another disk at each boot, so it was not erased"
        return Never(f"{saw}. It has {found}", f"Name the disk by its link in {path}.disk. {_AGAIN}", "boot script")
    fix = f"Name one of those in {path}.disk. {_AGAIN}" if found else "Its disk controller may need a driver."
    lack = f"no disk {disk}" if kind == "no-disk" else f"less than {LEAST_DISK_GB} GB on {disk}"
    return Never(f"{name} has {lack}. It has {found or 'no disk at all'}", fix, "boot script")
