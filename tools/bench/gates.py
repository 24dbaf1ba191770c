"""From a condition becoming true to its gate passing. Probes, SSH and the SDK are real, and the far end is not."""

import json
import statistics
import time
from collections.abc import Iterator

from slipway.gates.hosts import FirstContact, Sentinel
from slipway.gates.probe import Probe
from slipway.gates.wait import wait
from slipway.kubernetes.probes.cluster import FirstNodes, KubernetesApi, Nodes
from slipway.kubernetes.probes.pod_network import PodNetwork
from slipway.kubernetes.probes.workloads import Ingress, Rollout
from slipway.runtime.report import SILENT
from tests.support.loopback import only_loopback
from tools.bench import answers
from tools.bench.cloud import cloud_probes
from tools.bench.figure import Figure
from tools.bench.hosts import SERVER, Hosts

ROUND_TRIP, SCRIPT_SECONDS = 0.05, 0.15
_RUNS = 3
_WAITED = 1800  # The gate believes that it has waited so long, and so backs off as far as it ever would.


class Condition:
    """It turns true at the worst moment: just as the gate has been told, for the second time, that it is not."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._asked = 0
        self.since: float | None = None

    def __call__(self) -> bool:
        self._asked += 1
        if self._asked == 2:
            self.since = time.monotonic()
        return self._asked > 2


def latency(probe: Probe, condition: Condition) -> float:
    condition.reset()
    ages = iter([0])
    wait(
        "bench",
        probe.look,
        seconds=_WAITED + 60,
        report=SILENT,
        clock=lambda: time.monotonic() + next(ages, _WAITED),
    )
    assert condition.since is not None, "the gate passed before its condition was true"
    return time.monotonic() - condition.since


def _host_probes(hosts: Hosts, condition: Condition) -> Iterator[tuple[str, Probe]]:
    def answer(script: str, data: str) -> tuple[int, str]:
        status, said = answers.to(script, data, condition)
        return status, said if isinstance(said, str) else json.dumps(said)

    host, hosts.answer, hosts.admits = hosts.host, answer, condition
    yield "SSH", FirstContact(host=host, boot_public_key=SERVER.public, permanent_key=SERVER)
    hosts.admits = lambda: True
    yield "sentinel", Sentinel(host=host)
    yield "API", KubernetesApi(admin=host)
    yield "nodes", Nodes(admin=host, pools={"default": 1})
    yield "first nodes", FirstNodes(admin=host, pools={"default": 1})
    yield "rollout", Rollout(admin=host, release="web", namespace="web")
    yield "ingress", Ingress(admin=host, apps_domain="apps.bench.internal", address=answers.ADDRESS)
    yield "pod network", PodNetwork(admin=host, client_node="a", server_node="b")


def figures() -> Iterator[Figure]:
    condition = Condition()
    with only_loopback(), Hosts(lambda *_: (0, ""), ROUND_TRIP, SCRIPT_SECONDS) as hosts:
        for source in (_host_probes(hosts, condition), cloud_probes(condition, ROUND_TRIP + SCRIPT_SECONDS)):
            for name, probe in source:
                seconds = statistics.median(latency(probe, condition) for _ in range(_RUNS))
                yield f"from condition to gate at the worst moment, seconds: {name}", seconds, 2
