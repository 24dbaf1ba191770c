"""A client that polls the API, and a two-replica app through ingress, while the cluster changes."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from tools.rehearsal.poller_client import Sample
from tools.rehearsal.proofs import expect
from tools.rehearsal.stage import BIN, Argument, Stage

APP = Path(__file__).with_name("polled.yaml")
CLIENT = Path(__file__).with_name("poller_client.py")
LONGEST_OUTAGE = 5
_PORT = "16443"


@dataclass(frozen=True)
class Tally:
    requests: int
    failures: list[tuple[float, str]]  # Each as its second and its reason.
    outage: float  # The longest time from one answered request to the next, with a failure in between.
    silence: float  # The longest time in which no answer arrived. It also shows requests that only had to wait.

    @staticmethod
    def of(samples: Iterable[Sample]) -> "Tally":
        samples = sorted(samples, key=lambda it: it[0])
        answered, failing, outage = samples[0][0], False, 0.0
        for sent, failure, _ in samples:
            if failure or failing:
                outage = max(outage, sent - answered)
            answered, failing = answered if failure else sent, bool(failure)
        answers = sorted([samples[0][0], *(ended for _, why, ended in samples if not why), samples[-1][0]])
        silence = max(later - earlier for earlier, later in pairwise(answers))
        return Tally(len(samples), [(round(sent, 1), why) for sent, why, _ in samples if why], outage, silence)

    def __str__(self) -> str:
        longest = f"longest outage {self.outage:.1f} s, longest silence {self.silence:.1f} s"
        return f"{len(self.failures)} of {self.requests} requests failed, {longest}"


def deploy(stage: Stage) -> None:
    manifest = APP.read_text().replace("@HOST@", f"polled.{stage.outputs()['appsDomain']}")
    stage.kubectl("apply", "--namespace=apps", "-f", "-", stdin=manifest)
    stage.kubectl("rollout", "status", "deployment/polled", "--namespace=apps", "--timeout=300s")


def write_kubeconfig(stage: Stage, api_address: str = "") -> Path:
    file = stage.folder / "poller.kubeconfig"
    stage.slipway("kubeconfig", "--output", file, "--port", _PORT, "--duration", "4h")
    if api_address:
        file.write_text(file.read_text().replace(f"127.0.0.1:{_PORT}", f"{api_address}:6443"))
    return file


@contextmanager
def polling(stage: Stage, api_address: str = "") -> Iterator[dict[str, Tally]]:
    """Deploys the app, and polls until the block ends. Then what it yields holds the tallies of `api` and `app`.

    Without `api_address`, it reaches the API through a tunnel.
    """
    deploy(stage)
    outputs, kubeconfig = stage.outputs(), write_kubeconfig(stage, api_address)
    tallies: dict[str, Tally] = {}
    tunnel: list[Argument] = [] if api_address else [BIN / "slipway", "tunnel", "-s", stage.stack, "--port", _PORT]
    client = [sys.executable, CLIENT, kubeconfig, outputs["ingressAddress"], f"polled.{outputs['appsDomain']}", *tunnel]
    with subprocess.Popen(
        **stage.command("run", "--", *client), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdin and process.stdout
        expect(process.stdout.readline() == "polling\n", "The poller did not reach both the API and the app.")
        try:
            yield tallies
        finally:
            process.stdin.close()
            for name, samples in json.loads(process.stdout.read() or "{}").items():
                tallies[name] = Tally.of(samples)
                print(f"{stage.stack}, {name}: {tallies[name]} {tallies[name].failures[:20]}", flush=True)


def assert_no_outage(tallies: dict[str, Tally]) -> None:
    for name in ("api", "app"):
        expect(name in tallies, "The poller died.")
        expect(tallies[name].outage <= LONGEST_OUTAGE, f"{name}: {tallies[name]}: {tallies[name].failures}")
