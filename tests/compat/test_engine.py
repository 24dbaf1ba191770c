"""The model of Pulumi sees each kind of loss, and lets harmless changes pass."""

from dataclasses import replace

import pytest

from tests.compat import engine, pins

PROGRAM = """
import pulumi, pulumi_command as command
from pulumi import Alias, ResourceOptions as Options

step = command.local.Command("step", create="true", stdin="a")
key = command.local.Command("key", create="python -m slipway.steps key")
sweep = command.local.Command("sweep", delete="true", stdin="b", opts=Options())
disk = pulumi.CustomResource("aws:ebs/volume:Volume", "disk", {"zone": "c", "tags": {"n": "d"}, "after": step.id}, None)
"""
EXPLICIT = 'Options(provider=command.Provider("own"))'


def losses(*edits, preview=False):
    built = pins.Pin("test", {"slipway:platform": "ssh-kubeadm"}, files={"__main__.py": PROGRAM})
    program = PROGRAM
    for old, new in edits:
        assert program.count(old) == 1
        program = program.replace(old, new)
    edited = replace(engine.after(built, engine.up(built)), files={"__main__.py": program})
    return [it.rpartition("::")[2] for it in engine.up(edited, preview=preview).losses]


@pytest.mark.parametrize(
    ("old", "new", "loss"),
    [
        ('"disk"', '"volume"', "disk would be deleted"),
        ('"c"', '"e"', "disk would be replaced for zone"),
        ('stdin="a"', 'stdin="a", triggers=[1]', "disk would be replaced for after"),
        ('"sweep"', '"clean"', "sweep would be deleted, which runs its delete step"),
        ('stdin="b"', 'stdin="b", triggers=[1]', "sweep would be replaced for triggers, which runs its delete step"),
        ("Options()", EXPLICIT, "sweep would be replaced for its provider, which runs its delete step"),
        ("python -m", "python3 -m", "key would run again"),
    ],
)
def test_a_loss_is_seen(old, new, loss):
    assert losses((old, new)) == [loss]


@pytest.mark.parametrize(
    "edits",
    [
        [('"a"', '"e"'), ('"b"', '"e"'), ('"d"', '"e"')],
        [('"sweep"', '"clean"'), ("Options()", 'Options(aliases=[Alias(name="sweep")])')],
        [('"c"', '"e"'), ("None)", 'Options(ignore_changes=["zone"]))')],
    ],
)
def test_a_harmless_change_passes(edits):
    assert losses(*edits) == []


def test_in_a_preview_an_updated_steps_output_is_unknown():
    follows_output = ('"zone": "c"', '"zone": step.stdout.apply(lambda _: "c")')
    assert losses(follows_output, preview=True) == []
    assert losses(follows_output, ('"a"', '"e"')) == []
    assert losses(follows_output, ('"a"', '"e"'), preview=True) == ["disk would be replaced for zone"]
