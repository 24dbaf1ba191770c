"""keepalived, which moves `loadBalancer.virtualIp` between hosts, and the gate on it."""

from collections.abc import Sequence

from slipway import ssh
from slipway.gates.probe import Probe
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.platforms.ssh_kubeadm import load_balancer
from slipway.platforms.ssh_kubeadm.service import CONFIG, Service, device_for
from slipway.scripts import Script, lines

NAME = "keepalived"
_OWN_FILE = "/etc/iproute2/rt_addrprotos.d/keepalived.conf"
_UNIT = (
    "Type=notify",
    f"ExecStart=/usr/sbin/keepalived --dont-fork --vrrp --use-file {CONFIG} --pid /run/slipway-keepalived.pid"
    " --vrrp_pid /run/slipway-vrrp.pid",
    "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'",
    "Nice=-10",  # On a busy host, a late advertisement would move the address.
)


def keepalived(address: str, *, own: str, members: Sequence[str]) -> str:
    """`members` are the addresses of all its hosts, `own` among them.

    A standby takes over after three missed advertisements, in under two seconds. A host that returns leaves the address
    where it is, since each move cuts connections. Unicast keeps it apart from the site's own VRRP.
    """
    peers = [it for it in members if it != own]
    unicast = [
        f"  unicast_src_ip {own}",
        "  check_unicast_src",
        "  unicast_peer {",
        *(f"    {it}" for it in peers),
        "  }",
    ]
    config = lines(
        *("global_defs {", "  vrrp_version 3", "  enable_script_security", "  script_user nobody"),
        *("  vrrp_garp_master_refresh 60", "}"),
        *("vrrp_script haproxy {", f'  script "/usr/bin/test -d {load_balancer.RUNNING}"'),
        *("  interval 1", "  timeout 10", "  fall 2", "}"),
        *("vrrp_instance slipway {", "  state BACKUP", "  nopreempt", "  advert_int 0.5"),
        f"  interface {device_for(own)}",
        f"  virtual_router_id {int(address.rpartition('.')[2]) or 255}",
        f"  priority {max(1, 200 - 40 * list(members).index(own))}",
        *(unicast if peers else []),
        *("  virtual_ipaddress {", f"    {address}/32 dev {device_for(address)}", "  }"),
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
        said = {it: ssh.run(it, Script("holds-address"), lines(self.address)).stdout.strip() for it in self.hosts}
        for host, answer in said.items():
            if answer not in ("holder", "standby"):
                fix = f"Read its log: `slipway ssh -s STACK {host.name} -- sudo journalctl -u slipway-{answer}`."
                return NotYet(f"{answer} does not run on {host}", fix, HOPELESS)
        holders = [host.name for host, answer in said.items() if answer == "holder"]
        if len(holders) > 1:
            fix = "They do not hear each other. Let IP protocol 112 (VRRP) through between them."
            return NotYet(f"{' and '.join(holders)} each hold {self.address}", fix, HOPELESS, "port")
        if not holders:
            fix = "Look for a link that is down, and read `journalctl -u slipway-keepalived` on its hosts."
            return NotYet(f"no host holds {self.address}", fix, 2 * HOPELESS)
        return Ready(f"{holders[0]} holds {self.address}")
