"""What a hardened kubeadm cluster shows, on its hosts and through its API."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

from tools.rehearsal.stage import BIN, Stage

BENCHMARK = Path(__file__).with_name("benchmark.sh")
CHECKS = {"1.1.12", "1.2.5", "1.2.15", "1.2.30", "1.3.2", "1.4.1", "4.1.1", "4.1.9"}
_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"


def faults(stage: Stage) -> list[str]:
    """Needs the pod `hello` in `apps`."""
    return [*on_hosts(stage), *_of_nodes(stage), *_of_a_pod(stage)]


def on_hosts(stage: Stage) -> Iterator[str]:
    listed = json.loads(stage.run(BIN / "slipway", "certificates", "list", "-s", stage.stack, "--json").stdout)[
        "certificates"
    ]
    seen = set()
    for host in sorted({it["host"] for it in listed if it["name"] != "kubeconfig"}):
        said = stage.slipway("ssh", host, "--", "sudo", "bash", stdin=BENCHMARK.read_text()).stdout
        for verdict, check in map(str.split, said.splitlines()):
            seen.add(check)
            if verdict != "ok":
                yield f"{host} fails {check}"
    yield from (f"no host was checked for {check}" for check in sorted(CHECKS - seen))


def _of_nodes(stage: Stage) -> Iterator[str]:
    for node in json.loads(stage.kubectl("get", "nodes", "--output=json").stdout)["items"]:
        name, status = node["metadata"]["name"], node["status"]
        config = json.loads(stage.kubectl("get", f"--raw=/api/v1/nodes/{name}/proxy/configz").stdout)["kubeletconfig"]
        for resource in ("cpu", "memory"):
            reserved = all(resource in config.get(it, {}) for it in ("kubeReserved", "systemReserved"))
            if not reserved or status["allocatable"][resource] == status["capacity"][resource]:
                yield f"{name} reserves no {resource}"


def _of_a_pod(stage: Stage) -> Iterator[str]:
    stage.kubectl("logs", "--namespace=apps", "hello")
    token = stage.kubectl("exec", "--namespace=apps", "hello", "--", "cat", _TOKEN).stdout
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    if (seconds := claims["exp"] - claims["iat"]) > 2 * 3600:
        yield f"a pod's token lasts {seconds} s"
