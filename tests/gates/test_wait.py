import pytest

from slipway.gates.wait import GateFailed, Never, NotYet, Ready, wait
from slipway.runtime.report import Report

UP, DOWN = Ready("up", "value"), NotYet("down", "start it")


class Run:
    """Plays observations to a gate on a clock of its own, repeating the last."""

    def __init__(self, *observations):
        self.observations, self.probes, self.now, self.lines = observations, 0, 0.0, []

    def probe(self):
        self.probes += 1
        assert self.now < 10_000, "the gate never ended"
        return self.observations[min(self.probes, len(self.observations)) - 1]

    def sleep(self, seconds):
        self.now += seconds

    def __call__(self, seconds=100, **options):
        return wait(
            "g",
            self.probe,
            seconds=seconds,
            report=Report(self.lines.append),
            clock=lambda: self.now,
            sleep=self.sleep,
            **options,
        )


def test_a_ready_probe_passes_without_waiting():
    run = Run(UP)
    assert (run().value, run.now) == ("value", 0)


def test_passes_must_be_in_a_row():
    run = Run(UP, UP, DOWN, UP, UP, UP)
    run(passes=3)
    assert run.probes == 6


def test_never_stops_at_once():
    run = Run(DOWN, Never("gone", "rebuild it"), UP)
    with pytest.raises(GateFailed, match="Gate g failed: gone\nFix: rebuild it"):
        run()
    assert run.probes == 2


def test_a_passed_deadline_fails_with_the_last_observation_and_the_setting():
    with pytest.raises(GateFailed, match=r"gave up after 100s: down\nFix: start it\n.*timeouts.api"):
        Run(NotYet("earlier", "x"), DOWN)(setting="timeouts.api")


def test_a_flapping_probe_cannot_outlast_the_deadline():
    with pytest.raises(GateFailed):
        Run(*[UP, DOWN] * 200)(passes=2)


def test_patience_runs_only_while_the_same_thing_is_seen():
    run = Run(*[NotYet(f"step {n}", "x", 5) for n in range(20)], NotYet("stuck", "x", 5))
    with pytest.raises(GateFailed, match="failed: stuck"):
        run()
    assert run.now == 25


def test_a_probe_can_ask_for_a_pause():
    run = Run(NotYet("refused", "x", pause=7), UP)
    run()
    assert run.now == 7


def test_the_status_line_follows_changes_without_repeating_itself():
    run = Run(DOWN, DOWN, DOWN, NotYet("booting", "x"), UP)
    run()
    assert [line.rpartition(": ")[2] for line in run.lines] == ["down", "booting", "up"]


@pytest.mark.parametrize(("look_seconds", "period"), [(0.25, 1), (1, 1), (4, 7), (30, 35)])
def test_a_long_wait_looks_once_a_second_unless_the_answers_are_slow(look_seconds, period):
    run, looks = Run(DOWN), []

    def probe():
        looks.append(run.now)
        run.now += look_seconds
        return DOWN

    run.probe = probe
    with pytest.raises(GateFailed):
        run(seconds=900)
    assert looks[-1] - looks[-2] == period
