"""The figures that the docs give for an upgrade."""

import pytest

from tools.rehearsal.poller import Tally, assert_no_outage
from tools.rehearsal.stage import Failed


@pytest.mark.parametrize(("seconds", "outage"), [("....", 0), ("..x.", 2), (".x.xxx..", 4), ("..xx", 2), ("xx.", 2)])
def test_an_outage_lasts_from_one_answer_to_the_next(seconds, outage):
    tally = Tally.of([(at, "502" if mark == "x" else None, at) for at, mark in enumerate(seconds)])
    assert (tally.requests, len(tally.failures), tally.outage) == (len(seconds), seconds.count("x"), outage)


def test_a_long_outage_fails():
    with pytest.raises(Failed, match="app: 1 of 2"):
        assert_no_outage({"api": Tally.of([(0, None, 0)]), "app": Tally.of([(0, None, 0), (5.5, "502", 6)])})


def test_a_silence_shows_requests_that_only_had_to_wait():
    tally = Tally.of([(0, None, 0), (1, None, 4), (2, "502", 2), (3, None, 4), (4, None, 4)])
    assert (tally.outage, tally.silence) == (2, 4)
