"""python -m tools.chaos.seed STACK SEED RESOURCES RESULT_FILE: one seed's life, with its log on stdout."""

import json
import signal
import sys
import time
import traceback
from pathlib import Path

from tools.chaos import proofs
from tools.chaos.interruption import interrupted
from tools.chaos.plan import Plan, plan
from tools.rehearsal import proofs as rehearsal
from tools.rehearsal.stage import Json, Stage, staged


def live(stage: Stage, chosen: Plan, result: Json) -> None:
    def run(command: str) -> None:
        if command == chosen.command:
            result["at"] = interrupted(stage, chosen)
            proofs.state_is_settled(stage)
        getattr(stage, command)(*chosen.flags)

    stage.before = {name: rehearsal.machine_contents(stage, name) for name in stage.machines}
    run("up")
    proofs.nothing_is_doubled(stage)
    proofs.kubeadm_is_tidy(stage)
    rehearsal.deployer_is_confined(stage)
    rehearsal.ingress_reaches_the_pod(stage)
    rehearsal.holds_cloud_resources(stage)
    run("destroy")
    proofs.state_is_settled(stage)
    rehearsal.nothing_is_left(stage)


def troubled_calls(stage: Stage) -> dict[str, int]:
    journals = (stage.home / "running-world").glob("*-calls.jsonl")
    calls = [json.loads(line) for journal in journals for line in journal.read_text().splitlines()]
    statuses = [(call["status"], call.get("error", "")) for call in calls if "status" in call]
    troubled = sum(status == 429 or status >= 500 or "Throttling" in error for status, error in statuses)
    return {"calls": len(statuses), "troubled": troubled}


def keep_logs(stage: Stage, result_file: Path) -> None:
    for log in (stage.home / "daemon.log", *(stage.home / "running-world").glob("*-calls.jsonl")):
        result_file.with_suffix(f".{log.name}").write_bytes(log.read_bytes())


def main(stack: str, seed: int, resources: int, result_file: Path) -> None:
    chosen, started = plan(seed, resources), time.monotonic()
    result = {"stack": stack, "seed": seed, **vars(chosen), "failure": None}
    try:
        with staged(stack) as stage:
            stage.localcloud("fault", "chaos", f"seed={seed}")
            stage.add_machines()
            try:
                live(stage, chosen, result)
            except Exception:
                keep_logs(stage, result_file)
                raise
            finally:
                result |= troubled_calls(stage)
    except Exception as failure:
        traceback.print_exc()
        result["failure"] = str(failure) or repr(failure)
    result_file.write_text(json.dumps({**result, "seconds": round(time.monotonic() - started)}, indent=2) + "\n")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the world is stopped then too.
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
