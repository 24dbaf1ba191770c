"""What the boot host serves to one machine: iPXE's script, the installer's answers, and its hooks. None is secret."""

import secrets
import shlex
from ipaddress import IPv4Address, IPv4Network

from slipway import ports, scripts
from slipway.errors import SettingError
from slipway.platforms.ssh_kubeadm.netboot.boot_host import Order, Progress, Subnet, digest
from slipway.platforms.ssh_kubeadm.netboot.spec import LEAST_DISK_GB, NetInstall, identity
from slipway.scripts import lines

_HOOKS = "/tmp/slipway-hooks"
# No swap, which the kubelet refuses. The first two parts are made only on a GPT disk.
_RECIPE = (
    "slipway :: 1 1 1 free $iflabel{ gpt } $reusemethod{ } method{ biosgrub } . "
    "538 538 538 free $iflabel{ gpt } $reusemethod{ } method{ efi } format{ } . "
    "2000 10000 -1 ext4 method{ format } format{ } use_filesystem{ } filesystem{ ext4 } "
    "label{ LABEL } mountpoint{ / } ."
)
# The disk and the method are left out: only the hook that has looked at the disk sets them.
_ANSWERS: dict[str, str | bool] = {
    "mirror/country": "manual",
    "mirror/http/directory": "/debian",
    "mirror/http/proxy": "",
    "mirror/suite": "trixie",
    "passwd/root-login": True,
    "passwd/root-password-crypted": "*",
    "passwd/make-user": False,
    "clock-setup/utc": True,
    "clock-setup/ntp": False,
    "time/zone": "Etc/UTC",
    "hw-detect/load_firmware": False,
    "partman-basicfilesystems/no_swap": False,
    "partman-efi/non_efi_system": True,
    "partman-partitioning/confirm_write_new_label": True,
    "partman/choose_partition": "finish",
    "partman/confirm": True,
    "partman/confirm_nooverwrite": True,
    "base-installer/install-recommends": False,
    "apt-setup/enable-source-repositories": False,
    "pkgsel/run_tasksel": False,
    "pkgsel/include": "ca-certificates curl dbus efibootmgr openssh-server python3 sudo systemd-timesyncd",
    "pkgsel/upgrade": "safe-upgrade",
    "pkgsel/update-policy": "none",
    "grub-installer/only_debian": True,
    "grub-installer/with_other_os": True,
    "finish-install/reboot_in_progress": "",
    "partman/early_command": f"sh {_HOOKS} disk",
    "preseed/late_command": f"sh {_HOOKS} login",
}


def subnet_of(request: NetInstall, found: Subnet | None) -> Subnet:
    """The boot host's settings, under the machine's own."""
    boot, name = request.boot.name, request.machine.name
    if not found:
        raise outside_subnet(name, request.machine.address, boot)
    gateway, resolvers = request.gateway or found.gateway, request.resolvers or found.resolvers
    if not resolvers:
        cause = f"{boot} has no IPv4 resolver but itself, so {name} cannot take one from it."
        raise SettingError(f"{request.path}.resolvers", cause, "List your network's name servers here.")
    if not gateway:
        cause = f"{boot} has no default route in the subnet of {name}, so that cannot take one from it."
        raise SettingError(f"{request.path}.gateway", cause, "Set this to that subnet's router.")
    if IPv4Address(gateway) not in (network := IPv4Network(f"{found.server}/{found.netmask}", strict=False)):
        raise SettingError(
            f"{request.path}.gateway", f"{gateway} lies outside {network}.", "Name that subnet's router."
        )
    return found.model_copy(update={"gateway": gateway, "resolvers": resolvers})


def outside_subnet(name: str, address: str, boot: str) -> SettingError:
    cause = f"{address} is in no subnet of the boot host {boot}, so that would not hear {name} ask for a boot file."
    return SettingError(f"hosts.{name}.address", cause, "Give it an address there, or give another host the role boot.")


def write(request: NetInstall, earlier: Progress, operator_keys: list[str]) -> Order:
    machine, subnet = request.machine, subnet_of(request, earlier.network)
    own = identity(machine.name, machine.address, request.disk)
    is_unfinished = earlier.order and earlier.order.machine == own and not earlier.host_key
    label = earlier.order.label if earlier.order and is_unfinished else f"slipway-{secrets.token_hex(4)}"
    place, attempt = f"{subnet.server}:{ports.BOOT_SERVER}", secrets.token_hex(8)
    settings = {
        "server": f"http://{place}",
        "disk": request.disk,
        "least_gb": str(LEAST_DISK_GB),
        "erase": "yes" if request.erase else "no",
        "label": label,
        "site": request.site,
        "user": machine.user,
        "port": str(machine.port),
        "authorized_keys": "\n".join([*operator_keys, f"{request.public_key} slipway"]),
    }
    files = {
        "boot.ipxe": _ipxe(request, subnet, place),
        "preseed": _preseed(place, label),
        "hooks": scripts.source("in-installer"),
    }
    assigned = lines(*(f"{name}={shlex.quote(value)}" for name, value in (settings | {"attempt": attempt}).items()))
    return Order(
        mac=request.mac,
        address=machine.address,
        machine=own,
        settings=digest(settings, files),
        label=label,
        attempt=attempt,
        files=files | {"settings": assigned},
    )


def _ipxe(request: NetInstall, subnet: Subnet, place: str) -> str:
    """The installer takes its address from here and never asks DHCP, whose resolver may be any."""
    network = {
        "disable_autoconfig": "true",
        "get_ipaddress": request.machine.address,
        "get_netmask": subnet.netmask,
        "get_gateway": subnet.gateway,
        "get_nameservers": f'"{" ".join(subnet.resolvers)}"',
        "confirm_static": "true",
        "link_wait_timeout": "30",  # Only with a link does it wait for a switch's port to forward.
        "hostname": request.machine.name,  # Or an old PTR record would name it.
        "get_hostname": request.machine.name,
        "get_domain": "",
    }
    arguments = [
        *(
            "initrd=initrd.gz",
            "auto=true",
            "priority=critical",
            "locale=en_US.UTF-8",
            "keymap=us",
            f"url=http://{place}/preseed",
        ),
        "fb=false",  # Plain text, which every BMC and serial console shows.
        "DEBCONF_DEBUG=5",  # Only this puts an open question in the log.
        f"BOOTIF=01-{request.mac.replace(':', '-')}",
        *(f"netcfg/{name}={value}" for name, value in network.items()),
    ]
    return lines(
        "#!ipxe", f"kernel http://{place}/linux {' '.join(arguments)}", f"initrd http://{place}/initrd.gz", "boot"
    )


def _preseed(place: str, label: str) -> str:
    fetch = f"wget -q -O /tmp/slipway-settings http://{place}/settings && wget -q -O {_HOOKS} http://{place}/hooks"
    answers = _ANSWERS | {
        "mirror/http/hostname": place,
        "apt-setup/security_host": place,
        "partman-auto/expert_recipe": _RECIPE.replace("LABEL", label),
        "preseed/early_command": f"{fetch} && sh {_HOOKS} start",
    }
    return lines(
        *(
            f"d-i {question} boolean {str(answer).lower()}"
            if isinstance(answer, bool)
            else f"d-i {question} string {answer}"
            for question, answer in answers.items()
        )
    )
