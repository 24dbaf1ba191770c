"""etcd on hosts of its own, with mutual TLS. Its CA is made there and travels only over SSH."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial

from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.kubeadm import documents, etcd_members, join_state, quorum
from slipway.kubeadm.remote import ask, ask_etcd, edit_cluster_config
from slipway.kubeadm.spec import ClusterSpec, EtcdCluster, Machine
from slipway.runtime.report import Report
from slipway.runtime.step import step

_KUBERNETES_KEYS = {"key": b64encode(b"/registry/").decode(), "range_end": b64encode(b"/registry0").decode()}


@step()
def start(etcd: EtcdCluster, report: Report) -> None:
    retry = Retry("etcd", etcd.seconds, report, setting="timeouts.api")
    states = join_state.survey(etcd.members, retry)
    join_state.require_reached(states)
    holders = [it.machine for it in states if it.holds_etcd]
    # Without a majority it never had a quorum, so it has stored nothing.
    if not etcd.cluster_existed and len(holders) * 2 <= len(etcd.members):
        _start_new(etcd, holders, retry)
    elif holders:
        _replace_lost(etcd, quorum.leader(holders, states, retry), holders, retry=retry)
    else:
        raise SlipwayError(
            "Every etcd host of this cluster was lost, and its data with them. Slipway will not start an empty etcd.",
            "Run `slipway restore -s STACK`. With no backup, run `pulumi destroy -s STACK` and build the stack again.",
        )
    retry.until(lambda: health(etcd.members))


def _start_new(etcd: EtcdCluster, holders: Sequence[Machine], retry: Retry) -> None:
    def config(member: Machine) -> str:
        return documents.for_etcd(etcd.version, member, etcd.members, state="new")

    first = (holders or etcd.members)[0]
    authority = ask_etcd(first, "authority") or ask_etcd(first, "new-authority", config=config(first))
    for member in etcd.members:
        retry.report(f"starting etcd on {member.ssh}")
        ask_etcd(member, "start", config=config(member), archive=authority)


def _replace_lost(etcd: EtcdCluster, leader: Machine, holders: Sequence[Machine], *, retry: Retry) -> None:
    voters = etcd_members.prune(leader, holders, retry)
    for member in etcd.members:
        if member not in voters:
            voters.append(member)
            _add(leader, member, documents.for_etcd(etcd.version, member, voters, state="existing"), retry=retry)
            retry.until(lambda: health(voters))


def _add(leader: Machine, member: Machine, config: str, *, retry: Retry) -> None:
    retry.report(f"adding {member.ssh} to etcd")
    ask(member, "clear")
    retry.until(lambda: etcd_members.add(leader, member, voter=False))
    ask_etcd(member, "start", config=config, archive=ask_etcd(leader, "authority"))
    retry.until(lambda: quorum.blocked_peer([member, leader]) or etcd_members.add(leader, member, voter=True))


def health(members: Sequence[Machine]) -> Observation:
    for member in members:
        try:
            if etcd_members.is_healthy(member):
                continue
            saw = f"etcd on {member.ssh} is not healthy"
        except etcd_members.EtcdRefusal as refusal:
            saw = refusal.cause
        blocked = quorum.blocked_peer([member, *(other for other in members if other != member)])
        return blocked or NotYet(saw, "Read its log under /var/log/pods there.")
    return Ready(f"{len(members)} members are healthy")


def client_keys(members: Sequence[Machine]) -> str:
    return ask_etcd(members[0], "client-keys")


def holds_a_cluster(members: Sequence[Machine]) -> bool:
    found = etcd_members.call(members[0], "/v3/kv/range", {**_KUBERNETES_KEYS, "count_only": True})
    return int(found.get("count", 0)) > 0


def point_api_server(plane: Machine, cluster: ClusterSpec) -> None:
    """Gives it the current etcd hosts. If they have changed, the kubelet restarts it."""
    ask(plane, "etcd-servers", ",".join(cluster.etcd_endpoints))


def api_server_is_current(plane: Machine, cluster: ClusterSpec) -> bool:
    return ask(plane, "etcd-flag") == f"--etcd-servers={','.join(cluster.etcd_endpoints)}"


def update_cluster_config(via: Machine, cluster: ClusterSpec) -> None:
    edit_cluster_config(via, partial(documents.with_etcd_endpoints, cluster))
