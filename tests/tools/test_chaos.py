"""The parts of the chaos run that decide where it strikes and what counts as a failure."""

import json
import sys
from types import SimpleNamespace

import pytest

from tools.chaos.interruption import Interrupter, count_resources, interrupted
from tools.chaos.plan import Plan, plan, seeds
from tools.chaos.proofs import duplicates, surplus_nodes
from tools.rehearsal.stage import Failed

NEVER = 3600


def line(name, state, kind="command:local:Command"):
    return f" +  {kind} {name} {state} (0s) \n"


def test_twenty_seeds_reach_every_fifth_of_both_commands_and_spare_the_last_resource():
    plans = [plan(seed, 51) for seed in seeds("1-20")]
    for command in ("up", "destroy"):
        assert {(each.resource - 1) // 10 for each in plans if each.command == command} == set(range(5))
        assert {each.flags for each in plans if each.command == command} == {(), ("--skip-preview",)}
    assert plans == [plan(seed, 51) for seed in range(1, 21)]


def test_seeds_are_lists_of_ranges():
    assert seeds("1-3,9,2") == [1, 2, 3, 9]
    for text in ("", "5-1", "1-", "one"):
        with pytest.raises(ValueError):
            seeds(text)


def test_components_rules_levels_and_repeated_lines_are_not_counted():
    kinds = ("oci:Core:Vcn", "oci:Core:Vcn", "slipway:index:Gate", "aws:vpc:SecurityGroupIngressRule", "aws:ec2:Vpc")
    assert count_resources("".join(line("a", "create", kind) for kind in kinds) + line("a-rung-1", "create")) == 2


@pytest.mark.parametrize("last", [line("b", "created"), line("d", "creating")])
def test_the_signal_comes_once_and_before_the_run_can_end(last):
    presses = []
    interrupter = Interrupter(Plan("up", (), 2, 4, NEVER), lambda: presses.append(1))
    for name, state in (("a", "creating"), ("a", "creating"), ("b", "creating"), ("a", "created"), ("c", "creating")):
        interrupter.see(line(name, state))
    early = list(presses)
    interrupter.see(last)
    interrupter.see(last)
    interrupter.cancel()
    assert (early, presses, interrupter.chosen) == ([], [1], "Command b")


def stand_in(*printed, obeys=True):
    """A stage whose Pulumi prints these lines, and then waits for SIGINT or ends."""
    program = (
        "import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]);"
        "print(sys.argv[1], end='', flush=True)"
    )
    if obeys:
        program += "; signal.sigwait([signal.SIGINT]); sys.exit('error: update canceled')"
    command = {"args": [sys.executable, "-c", program, "".join(printed)], "text": True}
    return SimpleNamespace(stack="dev", command=lambda *_: command)


def test_a_cancelled_run_names_the_resource():
    assert interrupted(stand_in(line("a", "creating")), Plan("up", (), 1, 9, 0)) == "Command a"


@pytest.mark.parametrize(
    ("stage", "complaint"),
    [
        (stand_in("error: no\n", line("a", "creating")), "for another reason"),
        (stand_in(line("a", "creating"), line("b", "**creating failed**", "oci:Core:Vcn")), "for another reason"),
        (stand_in(obeys=False), "before its resource number 1"),
        (stand_in(line("a", "creating"), line("a", "created"), obeys=False), "was not cancelled"),
    ],
)
def test_a_run_that_ends_in_any_other_way_fails_the_seed(stage, complaint):
    with pytest.raises(Failed, match=complaint):
        interrupted(stage, Plan("up", (), 1, 9, 0))


def test_a_destroy_that_reports_success_was_interrupted_only_if_state_still_has_resources():
    def destroy(*left):
        stage = stand_in(line("a", "deleting"), line("a", "deleted"), obeys=False)
        stage.export = lambda: json.dumps({"deployment": {"resources": left}})
        return interrupted(stage, Plan("destroy", (), 1, 9, NEVER))

    assert destroy({"urn": "b"}) == "Command a"
    with pytest.raises(Failed, match="was not cancelled"):
        destroy()


def test_a_twin_that_state_does_not_know_is_a_duplicate():
    names = {"id-1": "api-0123abc", "id-2": "api-fedcba9", "id-3": "made-by-the-cluster"}
    inventory = [{"type": "load-balancer", "id": id, "name": name} for id, name in names.items()]
    assert duplicates(inventory, "id-1") == [inventory[1]]
    assert duplicates(inventory, "id-1 id-2") == []


def test_the_nodes_of_one_group_are_no_twins_but_those_of_an_unknown_group_are():
    nodes = [
        {"type": "instance", "id": f"i-{index}", "name": "pool", "tags": {"aws:autoscaling:groupName": group}}
        for index, group in enumerate(("known", "known", "untracked"))
    ]
    assert duplicates(nodes, "known") == [nodes[2]]
    assert [surplus_nodes(nodes, {"slipway:pools": {"a": {"count": count}}}) for count in (2, 3)] == [1, 0]
