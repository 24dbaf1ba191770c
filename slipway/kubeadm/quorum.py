"""Whether etcd has a majority, can still get one, or has lost it for good."""

from collections.abc import Sequence

from slipway.gates.retry import Retry
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.kubeadm import etcd_members, remote
from slipway.kubeadm.api import PATIENCE
from slipway.kubeadm.join_state import JoinState
from slipway.kubeadm.spec import Machine

_RECOVER = (
    'Restart a surviving member as a cluster of one (see "When etcd has lost its quorum" in docs/operating.md) and '
    "run `pulumi up --refresh -s STACK`, or go back to a backup with `slipway restore -s STACK`."
)


def leader(candidates: Sequence[Machine], states: Sequence[JoinState], retry: Retry) -> Machine:
    """A candidate on which etcd is healthy. `states` are those of every host that should be a member."""
    address = retry.until(lambda: _look(candidates, states)).value
    return next(host for host in candidates if host.address == address)


def _look(candidates: Sequence[Machine], states: Sequence[JoinState]) -> Observation:
    voters: set[str] = set()
    for host in candidates:
        try:
            voters = {member.peer_url for member in etcd_members.listed(host) if member.votes}
            if host.peer_url in voters and etcd_members.is_healthy(host):
                return Ready(f"etcd has a quorum, and answers on {host.ssh}", host.address)
        except etcd_members.EtcdRefusal:
            continue
    # A member that restarts without a quorum serves nothing, not even the list.
    total = len(voters) or len(states)
    members = [it for it in states if not voters or it.machine.peer_url in voters]
    up, down = [it.machine for it in members if it.holds_etcd], [it.machine for it in members if it.unreachable]
    if (len(up) + len(down)) * 2 <= total:
        saw = f"etcd has lost its quorum: of {total} members, only {_names([*up, *down])} kept the data"
        return Never(saw, _RECOVER) if voters else NotYet(saw, _RECOVER, PATIENCE)
    if len(up) * 2 <= total:
        fix = "Start those hosts. Do not delete them: etcd needs their data."
        return NotYet(f"etcd has no quorum while {_names(down)} cannot be reached", fix, PATIENCE, link="port")
    return blocked_peer(up) or NotYet(
        f"etcd has no quorum yet on {_names(up)}", "Read its log under /var/log/pods on those hosts."
    )


def blocked_peer(hosts: Sequence[Machine]) -> NotYet | None:
    first, *others = hosts
    for peer in others:
        if remote.ask_etcd(first, "knock", peer=peer.address) == "silent":
            fix = "Let the hosts of etcd reach each other on port 2380."
            return NotYet(f"{peer.ssh} does not answer {first.ssh} on etcd's peer port", fix, PATIENCE, link="port")
    return None


def _names(hosts: Sequence[Machine]) -> str:
    return " and ".join(str(host.ssh) for host in hosts) or "none"
