"""What is wrong between machines: two entries for one, and clones."""

from collections.abc import Collection, Iterator, Mapping

from slipway.config.problems import Problem, error
from slipway.platforms.ssh_kubeadm.needs import Needs
from slipway.platforms.ssh_kubeadm.survey import Facts

_MARKS = {
    "machine_id": ("machine ID", "Run `rm /etc/machine-id && systemd-machine-id-setup` there, and reboot it."),
    "product_uuid": ("product UUID", "Give the machine a UUID of its own in its hypervisor or firmware."),
    "mac": ("MAC address", "Give its network interface an address of its own."),
}
_NO_MARK = ("", "00:00:00:00:00:00")


def duplicates(needs: Mapping[str, Needs], facts: Mapping[str, Facts], judged: Collection[str]) -> Iterator[Problem]:
    """Each is laid at the door of a host in `judged`."""
    earlier: list[str] = []
    for name in sorted(facts, key=lambda name: name in judged):
        own, path = facts[name], needs[name].path
        if name not in judged:
            pass
        elif twin := next((other for other in earlier if _one_machine(own, facts[other])), None):
            message = f"{name} and {twin} are one machine, under two addresses or names."
            yield error("identity", path, message, "List it once, with all its roles.")
        elif needs[name].runs_kubelet:
            for mark, (label, fix) in _MARKS.items():
                value = getattr(own, mark)
                clones = [it for it in earlier if needs[it].runs_kubelet and getattr(facts[it], mark) == value]
                if clones and value not in _NO_MARK:
                    yield error("identity", path, f"{name} has the same {label} as {clones[0]}: {value}.", fix)
        earlier.append(name)


def _one_machine(one: Facts, other: Facts) -> bool:
    return (one.machine_id, one.interfaces) == (other.machine_id, other.interfaces)
