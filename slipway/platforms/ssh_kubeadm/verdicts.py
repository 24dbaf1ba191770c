"""What is wrong with one machine, from its facts alone."""

from collections.abc import Iterator

from slipway.config.problems import Problem, error, warning
from slipway.platforms.ssh_kubeadm import ports
from slipway.platforms.ssh_kubeadm.survey import Facts, Needs
from slipway.preflight.dns_wildcards import captures_services

_SYSTEMS, _ARCHITECTURES = ("debian 13", "ubuntu 24.04"), ("x86_64", "aarch64")
# CPUs, memory and free disk in MB. A control plane's first two are kubeadm's; the rest is what the installs take.
_LEAST = {
    "control-plane": (2, 1700, 5000),
    "worker": (1, 700, 4000),
    "etcd": (1, 700, 4000),
    "boot": (1, 200, 1000),
    "": (1, 200, 500),
}
_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")
_SKEW_WARNING, _SKEW_ERROR = 5, 30
_PLACEHOLDER_NETWORK = "10-slipway.conflist"  # Of scripts/lib/before-node.sh.


def verdicts(needs: Needs, facts: Facts, *, held: bool) -> list[Problem]:
    """A host that the stack has `held` since an earlier run is the stack's own, and so are its listeners."""
    checks = [_system, _resources, _clock, _egress, _node_address]
    checks += [_kernel] if needs.runs_kubelet else []
    checks += [_pods_resolver] if needs.is_node else []
    checks += [] if held else [_free]
    return [problem for check in checks for problem in check(needs, facts) if problem.check not in needs.skip]


def _system(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if facts.sudo_complaint:
        yield without_root(needs.name, facts.sudo_complaint)
    if facts.system not in _SYSTEMS:
        yield error("os", needs.path, f"{needs.name} runs {facts.system}.", "Install Debian 13 or Ubuntu 24.04.")
    elif not facts.systemd:
        yield error("os", needs.path, f"{needs.name} was not booted with systemd.", "Use a machine that was.")
    elif "boot" in needs.roles and facts.system != _SYSTEMS[0]:
        message = f"{needs.name} runs {facts.system}, whose packages lack the installer that the role boot serves."
        yield error("os", needs.path, message, "Give that role to a host with Debian 13.")
    if facts.architecture not in _ARCHITECTURES:
        yield error("os", needs.path, f"{needs.name} is built on {facts.architecture}.", "Use amd64 or arm64.")


def _node_address(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if needs.node_address and not facts.has(needs.node_address):
        message = f"{needs.name} has no such address. It has {', '.join(facts.subnets)}."
        yield error("network", f"{needs.path}.nodeAddress", message, "Name one of those, or set that network up first.")


def _resources(needs: Needs, facts: Facts) -> Iterator[Problem]:
    role = next((role for role in _LEAST if role in needs.roles), "")
    has = {"CPU": facts.cpus, "MB of memory": facts.memory_mb, "MB free in /var/lib": facts.free_mb}
    for (unit, amount), least in zip(has.items(), _LEAST[role], strict=True):
        if amount < least:
            message = f"{needs.name} has {amount} {unit}, and the role {role or needs.roles[0]} needs {least}."
            yield error("resources", needs.path, message, "Give it more, or give the role to another host.")


def _clock(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if abs(facts.skew) > _SKEW_WARNING:
        side = "ahead of" if facts.skew > 0 else "behind"
        message = f"the clock of {needs.name} is {abs(facts.skew):.0f} s {side} this machine's, "
        message += "and certificates and tokens depend on it."
        fix = "Run `timedatectl set-ntp true` there. If every host is off alike, set this machine's clock."
        yield (error if abs(facts.skew) > _SKEW_ERROR else warning)("clock", needs.path, message, fix)


def _egress(needs: Needs, facts: Facts) -> Iterator[Problem]:
    # One source that answers will do for apt: the others may be the owner's own.
    apt = [] if any(site.startswith("ok ") for site in facts.package_sites) else facts.package_sites
    if needs.closed:  # The survey has said what is wrong.
        faults = [found.split("\t") for found in (*apt, *facts.download_sites) if "\t" in found]
        yield from dict.fromkeys(error("egress", needs.path, cause, fix) for _, cause, fix in faults)
        return
    tried = [site.partition(" ") for site in (*apt, *facts.download_sites)]
    if unknown := [site for link, _, site in tried if link == "name"]:
        resolvers = ", ".join(facts.resolvers) or "none is set"
        message = f"the resolver of {needs.name} ({resolvers}) gives no address for {', '.join(unknown)}."
        yield error("resolver", needs.path, message, "Give it one that answers for public names: see /etc/resolv.conf.")
    if unreached := [site for link, _, site in tried if link == "route"]:
        message = f"{needs.name} resolves {', '.join(unreached)}, but has no way there."
        fix = "Give it a default route, and let its ports 80 and 443 out. In a closed network, set proxy or mirrors."
        yield error("resolver", needs.path, message, fix)


def _pods_resolver(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if stubs := [resolver for resolver in facts.resolvers if resolver.startswith("127.") or resolver == "::1"]:
        message = f"{needs.name} has the resolver {stubs[0]}, which in a pod is the pod itself, so CoreDNS would loop."
        yield error("resolver", needs.path, message, "Name your network's resolver in its /etc/resolv.conf.")
    for domain, wildcard, address in map(str.split, facts.wildcards):
        yield captures_services(needs.path, needs.name, domain, wildcard, address)


def _kernel(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if facts.swaps:
        message = f"{needs.name} has swap on ({', '.join(facts.swaps)}), and the kubelet would not start."
        fix = "Run swapoff -a, take it out of /etc/fstab, and mask its .swap unit, or systemd may turn it on at boot."
        yield error("swap", needs.path, message, fix)
    if needs.cgroup_v2 and not facts.cgroup_v2:
        message = f"{needs.name} uses cgroup v1, on which the kubelet does not start from Kubernetes 1.35 on."
        yield error("cgroups", needs.path, message, "Boot it with systemd.unified_cgroup_hierarchy=1.")
    if missing := [name for name in _CONTROLLERS if name not in facts.controllers]:
        message = f"{needs.name} lacks these cgroup controllers: {', '.join(missing)}."
        fix = f"Boot it without cgroup_disable, or with cgroup_enable={missing[0]}."
        yield error("cgroups", needs.path, message, fix)


def _free(needs: Needs, facts: Facts) -> Iterator[Problem]:
    if facts.owner:
        message = f"{needs.name} is in the Slipway cluster {facts.owner.split()[0]}, and not in this stack's state."
        fix = (
            "If that is the cluster you mean, select its stack and backend. Otherwise use another machine. "
            "Only if nobody needs that cluster any more, erase its part with sudo /var/lib/slipway/reset there."
        )
        yield error("identity", needs.path, message, fix)
    elif facts.cluster_trace and needs.runs_kubelet:
        message = f"{needs.name} holds {facts.cluster_trace}, of a cluster that Slipway did not make."
        yield error("identity", needs.path, message, "Uninstall that cluster, or use another machine.")
    else:
        yield from _other_networks(needs, facts)
        for port, network in sorted(ports.taken(needs.roles, needs.ports, needs.cni).items()):
            # dnsmasq takes only the host's own address, so a stub resolver on loopback can stay.
            if program := facts.listening(port, anywhere=port not in ports.DNS):
                message = f"{program} already listens on {port} of {needs.name}."
                fix = "Stop it, or give the role that needs it to another host."
                if network:
                    fix = f"Stop it or move it to another port: {network} needs that one on every node."
                yield error("ports", needs.path, message, fix)


def _other_networks(needs: Needs, facts: Facts) -> Iterator[Problem]:
    """containerd gives pods the first network by file name. The cluster's own file is written over."""
    if not needs.is_node or needs.cni == "none":
        return
    own = f"10-{needs.cni}.conflist"
    if ahead := [f"/etc/cni/net.d/{it}" for it in facts.cni_configs if it < _PLACEHOLDER_NETWORK and it != own]:
        message = f"{needs.name} has {', '.join(ahead)}, which pods would get instead of {needs.cni}'s network."
        fix = "Remove what an earlier cluster left. Rename a file that you still use so that it starts with 50-."
        yield error("identity", needs.path, message, fix)


def without_root(name: str, complaint: str) -> Problem:
    message = f"{name} does not run commands as root: {complaint}"
    return error("sudo", f"hosts.{name}", message, "Give ssh.user passwordless sudo there, or log in as root.")


def over_ipv6(name: str, address: str) -> Problem:
    message = f"{name} was reached over IPv6, at {address}."
    return error("network", f"hosts.{name}.address", message, "Give its IPv4 address.")
