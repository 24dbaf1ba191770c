"""Workers that join through one bastion whose sshd is as Debian ships it, in one `up`."""

import json
import re
from collections.abc import Iterator

from tools.bench.figure import Figure
from tools.rehearsal.stage import Stage, staged

_WORKERS = 25


def _stock(stage: Stage) -> bool:
    return "maxstartups 10:30:100" in stage.localcloud("exec", "edge", "--", "sshd", "-T").stdout.splitlines()


def failures(stage: Stage, workers: int = _WORKERS) -> int:
    """Steps that failed, or else workers that are not Ready."""
    with stage.editing_config() as config:
        kept = {name: config["slipway:hosts"][name] for name in ("edge", "cp1")}
        added = {f"node{n}": {"address": f"192.0.2.{20 + n}", "roles": ["worker"]} for n in range(1, workers + 1)}
        config["slipway:hosts"] = kept | added
    stage.add_machines()
    run = stage.up("--skip-preview", check=False)
    assert _stock(stage), "the bastion's sshd is not a stock one"
    if run.returncode:
        return max(1, len(set(re.findall(r"Command (\S+) \*\*creating failed", run.stdout))))
    nodes = json.loads(stage.kubectl("get", "nodes", "--output=json").stdout)["items"]
    ready = {
        node["metadata"]["name"]
        for node in nodes
        if any((it["type"], it["status"]) == ("Ready", "True") for it in node["status"]["conditions"])
    }
    return len(added.keys() - ready)


def figures() -> Iterator[Figure]:
    with staged("metal") as stage:
        yield f"{_WORKERS} workers joining through a stock sshd, failures", failures(stage), 0
