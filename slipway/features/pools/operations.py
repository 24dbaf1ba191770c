"""The single moves of a roll. Each ends within its deadline, and rides out a cloud or an API that falters."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from slipway.errors import CloudError, SlipwayError
from slipway.features.pools.members import EXCLUDED, MARK, Member, Members
from slipway.features.pools.spec import PoolsSpec
from slipway.gates.probe import diagnosed
from slipway.gates.wait import Never, NotYet, Observation, Ready, wait
from slipway.kubernetes.cordon import uncordon
from slipway.kubernetes.drain import drain
from slipway.kubernetes.kubectl import KubectlError, get, kubectl
from slipway.kubernetes.objects import NODES
from slipway.kubernetes.probes import api_path
from slipway.kubernetes.probes.node_health import NodeHealth
from slipway.names import POOL_LABEL
from slipway.runtime.report import Report

Found = TypeVar("Found")
_LOOK_THERE = "Look at the pool in the cloud's console."


class Hands:
    def __init__(self, spec: PoolsSpec, report: Report) -> None:
        self._spec, self.report = spec, report
        ids = (id for pool in spec.pools.values() for id in (pool.group, *pool.retired) if id)
        self.groups = {id: spec.group(id) for id in ids}

    def read(self) -> dict[str, Members]:
        nodes = get(self._spec.admin, NODES, f"--selector={POOL_LABEL}")
        return {name: Members.read(name, pool, self.groups, nodes) for name, pool in self._spec.pools.items()}

    def survey(self) -> dict[str, Members]:
        return self._retried(self.read)

    def until(self, done: str, complain: Callable[[], NotYet | None]) -> None:
        self._wait(lambda: complain() or Ready(done), report=self.report)

    def gate(self) -> None:
        """Every pool has its machines, each with a healthy node that the balancer uses if it should."""

        def look() -> Observation:
            pools = self.read().values()
            if complaint := next(filter(None, (it.complaint(it.all) or it.unserved() for it in pools)), None):
                return complaint
            return NodeHealth(admin=self._spec.admin, nodes=[it.name for pool in pools for it in pool.all]).inspect()

        self._wait(look, 2, self.report)

    def resize(self, pool: Members, size: int) -> None:
        group, spec = self.groups[pool.spec.group], pool.spec
        waiting = NotYet(f"the cloud is resizing a group of the pool {pool.name} to {size}", _LOOK_THERE)

        def look() -> Observation:
            # The autoscaler may have added nodes meanwhile. Asked for fewer, the cloud would end one of its choice.
            now = group.read().size if spec.least < spec.most else size
            wanted = now if now > max(size, pool.fleet.size) else size
            return Ready("") if group.resize(wanted, min(spec.least, wanted), max(spec.most, wanted)) else waiting

        self._wait(look)

    def retire(self, member: Member) -> None:
        name, group, machine = member.name, member.group, member.machine
        if member.node:
            self._empty(member)
            listed = NotYet(f"the ingress balancer still has the node {name}", "See the events of Traefik's Service.")
            self._wait(lambda: listed if group.is_backend(machine) else Ready(""))
        going = NotYet(f"the cloud is removing the machine of {name}", _LOOK_THERE)
        self.until(f"{name} is gone", lambda: None if group.remove(machine) else going)
        if member.node:
            self._kubectl("delete", "node", name, "--ignore-not-found")

    def tidy(self) -> None:
        """After a run that was cut short: a node that it had begun to retire serves again, or else has gone."""
        marked = self._retried(partial(get, self._spec.admin, NODES, f"--selector={EXCLUDED}={MARK}"))
        running = {it.name for pool in self.survey().values() for it in pool.all} if marked else set()
        for name in (node["metadata"]["name"] for node in marked):
            if name in running:
                self._retried(partial(self._reopen, name))
            else:
                self._kubectl("delete", "node", name, "--ignore-not-found")

    def _reopen(self, name: str) -> None:
        uncordon(self._spec.admin, name)
        kubectl(self._spec.admin, "label", "node", name, f"{EXCLUDED}-")

    def _empty(self, member: Member) -> None:
        admin, name = self._spec.admin, member.name
        self._kubectl("label", "node", name, "--overwrite", f"{EXCLUDED}={MARK}")
        try:
            drain(admin, name, self._spec.drain_seconds, self.report)
        except SlipwayError:
            with suppress(SlipwayError):
                self._reopen(name)
            raise

    def _kubectl(self, *arguments: str) -> None:
        self._retried(partial(kubectl, self._spec.admin, *arguments))

    def _retried(self, call: Callable[[], Found]) -> Found:
        found: list[Found] = []

        def once() -> Ready:
            found.append(call())
            return Ready("")

        self._wait(once)
        return found[0]

    def _wait(self, look: Callable[[], Observation], passes: int = 1, report: Report | None = None) -> None:
        def observe() -> Observation:
            try:
                return look()
            except KubectlError as failure:
                return api_path.explain(self._spec.admin, failure)
            except CloudError as failure:
                return (NotYet if failure.transient else Never)(failure.cause, failure.fix)

        def only_waits(line: str) -> None:
            if ": waiting," in line:
                self.report(line)

        seconds, probe = self._spec.node_seconds, partial(diagnosed, observe)
        wait(
            "pools",
            probe,
            seconds=seconds,
            passes=passes,
            setting="timeouts.nodes",
            report=report or replace(self.report, write=only_waits),
        )
