"""etcd's list of members, on control planes or on hosts of its own, through the HTTP gateway of one of them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from slipway.errors import SlipwayError
from slipway.gates.retry import Retry
from slipway.gates.wait import Never, NotYet, Observation, Ready
from slipway.kubeadm import remote
from slipway.kubeadm.spec import Machine

_LOGS = "Read etcd's log under /var/log/pods there."


class EtcdRefusal(SlipwayError):
    pass


@dataclass(frozen=True)
class Member:
    id: str
    peer_url: str
    votes: bool


def call(host: Machine, path: str, body: object = None) -> dict[str, Any]:
    try:
        answer: dict[str, Any] = json.loads(remote.ask_etcd(host, "call", path=path, body=body))
    except (remote.HostScriptError, ValueError):
        raise EtcdRefusal(f"etcd does not answer on {host.ssh}", _LOGS) from None
    if "code" in answer:
        raise EtcdRefusal(f"etcd on {host.ssh} says: {answer.get('message')}", _LOGS)
    return answer


def is_healthy(host: Machine) -> bool:
    """etcd's health check is a read that a majority must confirm."""
    return call(host, "/health").get("health") == "true"


def listed(host: Machine) -> list[Member]:
    """A voter answers this even without a quorum. A learner never does."""
    members = call(host, "/v3/cluster/member/list", {})["members"]
    return [Member(it["ID"], it["peerURLs"][0], not it.get("isLearner")) for it in members]


def _change(host: Machine, verb: str, body: object) -> NotYet | None:
    """etcd refuses a change until its members have been connected for some seconds, or a learner has caught up."""
    try:
        call(host, f"/v3/cluster/member/{verb}", body)
    except EtcdRefusal as refusal:
        return NotYet(f"cannot {verb} a member yet: {refusal.cause}", refusal.fix)
    return None


def prune(leader: Machine, keep: Sequence[Machine], retry: Retry) -> list[Machine]:
    """Removes learners and the members of other hosts, one at a time, and gives those of `keep` that are members.

    kubeadm refuses to join while any member is down, and takes one with the joining host's address for its own.
    """
    kept = {machine.peer_url for machine in keep}

    def only_kept_ones() -> Observation:
        try:
            members = listed(leader)
        except EtcdRefusal as refusal:
            return NotYet(refusal.cause, refusal.fix)
        refused = None
        # etcd refuses to remove a running member that its quorum needs, so try each until one goes.
        for stale in (it for it in members if it.peer_url not in kept or not it.votes):
            if not (refused := _change(leader, "remove", {"ID": stale.id})):
                return NotYet(f"removed the stale etcd member at {stale.peer_url}", _LOGS)
        if refused:
            return refused
        return Ready(f"etcd has {len(members)} members, none stale", " ".join(it.peer_url for it in members))

    left = retry.until(only_kept_ones).value.split()
    return [machine for machine in keep if machine.peer_url in left]


def add(leader: Machine, machine: Machine, *, voter: bool) -> Observation:
    """A member starts as a learner, which cannot cost the quorum if it never comes up."""
    try:
        member = next((it for it in listed(leader) if it.peer_url == machine.peer_url), None)
    except EtcdRefusal as refusal:
        return NotYet(refusal.cause, refusal.fix)
    if member is None:
        if voter:
            return Never(f"the learner on {machine.ssh} was removed meanwhile", "Run `pulumi up -s STACK` again.")
        refused = _change(leader, "add", {"peerURLs": [machine.peer_url], "isLearner": True})
        return refused or Ready(f"{machine.ssh} is a learner of etcd")
    if voter and not member.votes:
        return _change(leader, "promote", {"ID": member.id}) or Ready(f"{machine.ssh} is a voter of etcd")
    return Ready(f"{machine.ssh} is {'a voter' if member.votes else 'a learner'} of etcd")


def yield_leadership(host: Machine, to: Sequence[Machine]) -> None:
    """Removing the leader would stop every write until an election. Best effort: the election is the fallback."""
    with suppress(SlipwayError):
        status, candidates = call(host, "/v3/maintenance/status", {}), {it.peer_url for it in to}
        successor = next((it for it in listed(host) if it.votes and it.peer_url in candidates), None)
        if successor and status.get("leader") == status["header"]["member_id"]:
            call(host, "/v3/maintenance/transfer-leadership", {"targetID": successor.id})
