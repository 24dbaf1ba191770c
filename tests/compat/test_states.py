"""Today's program on the states that releases left."""

from functools import cache

import pytest

from tests.compat import engine, pins


@cache
def up(name):
    return engine.up(pins.load(name))


def test_every_release_has_a_real_state_of_each_platform():
    for release in pins.RELEASES.iterdir():
        built = [pins.load(name) for name in pins.names("built") if name.startswith(f"{release.name}/")]
        assert {"oke", "eks", "aws-kubeadm", "aws-okd", "ssh-kubeadm"} <= {
            it.config["slipway:platform"] for it in built
        }


@pytest.mark.parametrize("name", pins.names())
def test_up_keeps_every_cloud_resource_and_runs_no_delete_step(name):
    assert not (losses := up(name).losses), "\n".join(losses)


@pytest.mark.parametrize("name", pins.names("built"))
def test_the_preview_says_so_too(name):
    """There the output of a step that is to run again is unknown, and so is all that follows from it."""
    assert not (losses := engine.up(pins.load(name), preview=True).losses), "\n".join(losses)


@pytest.mark.parametrize("name", pins.names("shipped"))
def test_a_shipped_stack_keeps_its_urns(name):
    urns = set((pins.RELEASES / f"{name}.urns").read_text().splitlines())
    assert urns
    assert not (gone := urns - up(name).kept), "These need an alias:\n" + "\n".join(sorted(gone))
