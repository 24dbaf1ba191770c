"""What gates, `slipway status` and `slipway gather` make of faults on real hosts."""

import json
import re
import subprocess

import pytest

from tools.rehearsal import gate_faults, proofs
from tools.rehearsal.stage import staged

pytestmark = pytest.mark.e2e


def status(stage):
    result = stage.slipway("status", "--json", check=False)
    report = json.loads(result.stdout)
    assert result.returncode == (not report["ok"])
    return report, {gate["name"]: gate for gate in report["gates"] if gate["status"] != "ready"}


def gather(stage):
    return gate_faults.bundle_files(stage.project / re.search(r"Wrote (\S+)\.\s", stage.slipway("gather").stdout)[1])


def test_each_host_fault_has_its_own_report_and_the_wreck_can_be_destroyed():
    with staged("aws-dev") as stage:
        assert len(list(gate_faults.on_aws(stage))) == 11
        report, unwell = status(stage)
        assert [problem["check"] for problem in report["problems"]] == ["unfinished"]
        assert unwell["aws-dev-w-0-ssh"]["status"] == "unfinished"
        assert "Kernel panic" in gather(stage)["hosts/aws-dev-control-plane-0/serial-console.log"]
        stage.destroy("--skip-preview")
        assert stage.inventory() == []


def test_an_api_that_never_answers_is_traced_to_its_balancers_targets():
    with staged("aws-dev") as stage:
        assert len(list(gate_faults.behind_the_load_balancer(stage))) == 1


def test_each_broken_link_is_named_and_the_next_up_goes_on_from_it():
    with staged("dev") as stage:
        assert len(list(gate_faults.on_oke(stage))) == 5
        stage.up("--skip-preview")
        report, unwell = status(stage)
        assert (report["problems"], unwell, report["ok"]) == ([], {}, True)
        assert "dev-ingress" in stage.slipway("status").stdout
        files = gather(stage)
        assert " Ready " in files["cluster/nodes.txt"]
        assert "Cloud-init" in files["hosts/admin/cloud-init-output.log"]
        assert any('"status": "OK"' in text for name, text in files.items() if name.startswith("target-health/"))
        assert "dev-identity failed" in files["gate-history.txt"]
        refusals_change_nothing(stage)

        stage.localcloud("kill", "dev-admin")
        _, unwell = status(stage)
        assert re.search("^admin .* but it is silent", unwell["dev-api"]["saw"])
        assert "dev-bastion-ssh" not in unwell
        assert gather(stage)["hosts/admin/serial-console.log"]
        stage.destroy("--skip-preview")
        assert stage.inventory() == []


def test_after_a_hard_kill_status_names_the_lock_and_the_strays_and_the_way_out_works():
    with staged("dev") as stage:
        up = "echo $$ >pid && exec pulumi up --yes --skip-preview --non-interactive --stack dev"
        calls = stage.home / "running-world/oci-calls.jsonl"
        with subprocess.Popen(**stage.command("run", "--", "sh", "-c", up), stdout=subprocess.DEVNULL):
            proofs.eventually(lambda: calls.exists() and '"type": "cluster"' in calls.read_text(), True, seconds=600)
            stage.run("sh", "-c", 'kill -KILL "$(cat pid)"')
        (cluster,) = stage.inventory("cluster")
        problems = status(stage)[0]["problems"]
        assert {"lock", "pending", "stray", "unfinished"} == {problem["check"] for problem in problems}
        assert any(cluster["id"] in it["message"] and cluster["id"] in it["fix"] for it in problems)

        stage.pulumi("cancel", "--yes")
        stage.pulumi("refresh", "--clear-pending-creates", "--skip-preview", "--yes")
        assert {"stray", "unfinished"} == {problem["check"] for problem in status(stage)[0]["problems"]}
        stage.destroy("--skip-preview")
        # The sweep takes what would block the network. Whatever else was being made at the kill has been named.
        named = " ".join(problem["fix"] for problem in problems)
        assert [it for it in stage.inventory() if it["id"] not in named or it["type"] == "cluster"] == []


def refusals_change_nothing(stage):
    """Each edit also drops the live pool, which a run that went on would delete."""
    before, pools = (
        (stage.inventory(), json.loads(stage.export())["deployment"]["resources"]),
        stage.config["slipway:pools"],
    )
    for pool, words in (({"count": "many"}, "config has errors"), ({"count": 1}, "Preflight found errors")):
        with stage.editing_config() as config:
            config["slipway:pools"] = {"other": pools["default"] | pool | {"machine": "VM.Standard9.Flex"}}
        result = stage.up("--skip-preview", check=False)
        assert (result.returncode != 0, "so nothing was changed" in result.stdout, words in result.stdout) == (
            True,
        ) * 3
        assert (stage.inventory(), json.loads(stage.export())["deployment"]["resources"]) == before
    with stage.editing_config() as config:
        config["slipway:pools"] = pools
