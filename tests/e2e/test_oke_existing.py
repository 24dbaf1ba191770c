"""OKE for someone who may change neither the network nor IAM."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tools.rehearsal import proofs
from tools.rehearsal.stage import BIN, staged

pytestmark = pytest.mark.e2e
GROUP = "cluster-admin-hosts"


def as_owner(stage, *arguments):
    return json.loads(stage.run(BIN / "python", Path(__file__).with_name("vcn_owner.py"), *arguments).stdout)


def use_network(stage, owned, **changes):
    existing = {"id": owned["vcn"], "publicSubnets": owned["public"], "privateSubnets": owned["private"]}
    with stage.editing_config() as config:
        config["slipway:network"] = {"existing": existing | {"podSubnet": owned["pods"]} | changes}


def refusal(stage):
    before = stage.inventory()
    result = stage.up("--skip-preview", check=False)
    assert result.returncode != 0
    assert "Traceback" not in result.stdout
    assert stage.inventory() == before
    return result.stdout


def up_with_an_administrator(stage, compartment):
    """Once the gate has been refused, grants what `up` has printed. Returns the IDs of the group and the policy."""
    command = stage.command("run", "--", "pulumi", "up", "--yes", "--stack", stage.stack, "--non-interactive")
    printed, granted = "", []
    with subprocess.Popen(**command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as up:
        for line in up.stdout:
            print(line, end="", flush=True)
            printed += line
            rule = re.search(r"ALL \{.*?\}", printed)
            statements = set(re.findall(r"Allow dynamic-group .*'", printed))
            if not granted and rule and statements and "OCI refuses admin" in printed:
                granted = as_owner(stage, "grant", compartment, GROUP, rule[0], *statements)
    assert granted, "up did not say what to ask for while its gate waited"
    assert up.returncode == 0
    return granted


def test_a_cluster_lives_in_an_existing_vcn_and_leaves_it_as_it_was():
    with staged("dev") as stage:
        owned = as_owner(stage, "build")
        compartment = owned["compartment"]
        inventory, network = stage.inventory(), as_owner(stage, "describe", compartment, owned["vcn"])
        with stage.editing_config() as config:
            config["slipway:account"] = {"ociCompartmentId": compartment}
            config["slipway:identity"] = {"existing": GROUP}
            config["slipway:pools"] = {"default": {"count": 1, "machine": "VM.Standard.A1.Flex", "diskGb": 100}}
            config["slipway:timeouts"] = {"identity": "3m"}

        use_network(stage, owned, privateSubnets=owned["isolated"])
        refused = refusal(stage)
        assert "has no NAT route" in refused
        assert "has no route to Oracle's services" in refused

        use_network(stage, owned)
        granted = up_with_an_administrator(stage, compartment)
        proofs.deployer_is_confined(stage)
        proofs.ingress_reaches_the_pod(stage)
        stage.pulumi("preview", "--refresh", "--diff", "--expect-no-changes")
        assert as_owner(stage, "describe", compartment, owned["vcn"]) == network
        assert {item["compartment"] for item in stage.inventory() if "compartment" in item} - {compartment} == {
            group["compartment"] for group in stage.inventory("dynamic-group")
        }

        with stage.editing_config() as config:
            del config["slipway:network"]
        assert f"network.existing: the stack was built in {owned['vcn']}" in refusal(stage)
        use_network(stage, owned)

        proofs.goes_down(stage)
        left = stage.inventory()
        assert [item for item in left if item["id"] not in granted] == inventory
        assert len(left) == len(inventory) + len(granted)
        assert as_owner(stage, "describe", compartment, owned["vcn"]) == network
