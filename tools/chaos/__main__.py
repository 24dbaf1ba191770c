"""python -m tools.chaos [--stack STACK] [--seeds 1-20] [--jobs N]"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tools.chaos.interruption import count_resources
from tools.chaos.plan import seeds
from tools.rehearsal.stage import CHECKOUT, Failed, Json, staged

RESULTS = CHECKOUT / "build" / "chaos"
USUAL_SEEDS = {"aws-dev": "1-5", "okd": "1-3", "eks": "1-3", "dev": "1-20"}  # The longest first.
HEADING = f"{'stack':9}{'seed':>4}  {'result':8}{'time':>6}  {'refused calls':>13}  interrupted"


def count_stack(stack: str) -> int:
    with staged(stack) as stage:
        stage.add_machines()
        return count_resources(stage.pulumi("preview").stdout)


def run_seed(stack: str, seed: int, resources: int) -> Json:
    result_file = RESULTS / f"{stack}-{seed}.json"
    for old in RESULTS.glob(f"{result_file.stem}.*"):
        old.unlink()
    command = [sys.executable, "-u", "-m", "tools.chaos.seed", stack, str(seed), str(resources), str(result_file)]
    with result_file.with_suffix(".log").open("w") as log:
        status = subprocess.run(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode
    if status:
        result = {"stack": stack, "seed": seed, "failure": f"its process exited with {status}"}
    else:
        result = json.loads(result_file.read_text())
    print(row(result), flush=True)
    return result


def row(result: Json) -> str:
    verdict = "FAILED" if result["failure"] else "ok"
    calls = "{troubled} of {calls}".format(**result) if "calls" in result else ""
    point = "{command} at {resource} of {resources}, {at}".format(**result) if "at" in result else ""
    return f"{result['stack']:9}{result['seed']:4}  {verdict:8}{result.get('seconds', 0):5}s  {calls:>13}  {point}"


def report(results: list[Json]) -> str:
    lines = [HEADING, *map(row, results), ""]
    for result in results:
        if result["failure"]:
            lines.append(f"{result['stack']}-{result['seed']}.log: {result['failure'].splitlines()[0]}")
    for stack in dict.fromkeys(result["stack"] for result in results):
        passed = [not result["failure"] for result in results if result["stack"] == stack]
        lines.append(f"{stack}: {sum(passed)} of {len(passed)} seeds passed.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.chaos")
    parser.add_argument("--stack", help=f"default: {', '.join(USUAL_SEEDS)}")
    parser.add_argument("--seeds", type=seeds, help="such as 1-5,9")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many seeds run at once")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    RESULTS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            stacks = [options.stack] if options.stack else list(USUAL_SEEDS)
            sizes = dict(zip(stacks, pool.map(count_stack, stacks), strict=True))
            print(f"\nEach seed's log is in {RESULTS}.\n\n{HEADING}", flush=True)
            runs = [
                pool.submit(run_seed, stack, seed, size)
                for stack, size in sizes.items()
                for seed in options.seeds or seeds(USUAL_SEEDS.get(stack, "1-5"))
            ]
            results = [run.result() for run in runs]
        finally:
            pool.shutdown(cancel_futures=True)
    print(f"\n{report(results)}")
    sys.exit(any(result["failure"] for result in results))


if __name__ == "__main__":
    try:
        main()
    except Failed as failure:
        sys.exit(f"\nThe chaos run could not begin: {failure}")
    except KeyboardInterrupt:
        sys.exit("\nThe chaos run was interrupted.")
