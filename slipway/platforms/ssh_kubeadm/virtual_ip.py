"""keepalived, which moves `loadBalancer.virtualIp` between hosts, and the gate on it."""

from slipway import ports, ssh
from slipway.gates.probe import Probe
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.platforms.ssh_kubeadm import load_balancer
from slipway.platforms.ssh_kubeadm.service import CONFIG, Service, device_for
from slipway.scripts import Script, lines

NAME = "keepalived"
_OWN_FILE = "/etc/iproute2/rt_addrprotos.d/keepalived.conf"
# Not VRRP's own, so the site's routers never hear it. Switches flood a group in this range, whatever they snoop.
_GROUP = "224.0.0.218"
_UNIT = (
    "Type=notify",
    f"ExecStart=/usr/sbin/keepalived --dont-fork --vrrp --use-file {CONFIG} --pid /run/slipway-keepalived.pid"
    " --vrrp_pid /run/slipway-vrrp.pid",
    "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",
    "Nice=-10",  # On a busy host, a late advertisement would move the address.
)


def keepalived(address: str, *, rank: int) -> str:
    """A standby takes over after three missed advertisements, in under two seconds, and the lowest rank first.

    A host that returns leaves the address where it is, since each move cuts connections. With multicast no host lists
    the others, so a host that comes or goes hears the holder, and is heard, at once.
    """
    config = lines(
        *("global_defs {", "  vrrp_version 3", f"  vrrp_mcast_group4 {_GROUP}"),
        *("  enable_script_security", "  script_user nobody"),
        *("  vrrp_garp_master_refresh 60", "}"),
        *("vrrp_script haproxy {", f'  script "/usr/bin/test -d {load_balancer.RUNNING}"'),
        *("  interval 1", "  timeout 10", "  fall 2", "}"),
        *("vrrp_instance slipway {", "  state BACKUP", "  nopreempt", "  advert_int 0.5"),
        f"  interface {device_for(address)}",
        f"  virtual_router_id {int(address.rpartition('.')[2]) or 255}",
        f"  priority {max(1, 200 - 40 * rank)}",
        *("  virtual_ipaddress {", f"    {address}/32", "  }"),
        *("  track_script {", "    haproxy", "  }", "}"),
    )
    # A shutdown then gives the address up before haproxy stops.
    return Service(
        name=NAME, packages=[NAME], unit=_UNIT, config=config, after=[load_balancer.NAME], writes=[_OWN_FILE]
    ).text()


class VirtualIp(Probe):
    address: str
    hosts: list[SshHost]

    def observe(self) -> Observation:
        said = {
            it: ssh.run(it, Script("holds-address"), lines(self.address, ports.API)).stdout.strip() for it in self.hosts
        }
        for host, answer in said.items():
            if answer not in ("holder", "standby", "alone"):
                fix = f"Read its log: `slipway ssh -s STACK {host.name} -- sudo journalctl -u slipway-{answer}`."
                return NotYet(f"{answer} does not run on {host}", fix, HOPELESS)
        holders = [host.name for host, answer in said.items() if answer == "holder"]
        if len(holders) > 1:
            fix = f"They do not hear each other. Let IP protocol 112 (VRRP) to {_GROUP} through between them."
            return NotYet(f"{' and '.join(holders)} each hold {self.address}", fix, HOPELESS, "port")
        if not holders and "alone" not in said.values():
            return Ready(f"a host that is leaving holds {self.address}, until the end of the run")
        if not holders:
            fix = "Look for a link that is down, and read `journalctl -u slipway-keepalived` on its hosts."
            return NotYet(f"no host holds {self.address}", fix, 2 * HOPELESS)
        return Ready(f"{holders[0]} holds {self.address}")
