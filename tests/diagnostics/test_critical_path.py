from slipway.diagnostics.timeline.spans import critical_path

WAITS = {"nat": ["vpc"], "balancer": ["vpc"], "host": ["nat"], "init": ["host", "balancer"], "tags": ["vpc"]}
ENDS = {"vpc": 5, "nat": 108, "balancer": 245, "host": 200, "init": 290, "tags": 6}


def test_the_path_follows_whatever_ended_last():
    assert critical_path(WAITS, ENDS) == ["vpc", "balancer", "init"]
    assert critical_path(WAITS, ENDS | {"host": 250}) == ["vpc", "nat", "host", "init"]
    assert critical_path(WAITS, ENDS, "host") == ["vpc", "nat", "host"]


def test_steps_that_did_not_run_are_not_on_it():
    assert critical_path(WAITS, {"host": 20, "init": 60}) == ["host", "init"]
    assert critical_path(WAITS, {}) == []
