"""The figures that the docs give for an upgrade."""

import pytest

from tools.rehearsal.poller import Tally, assert_no_outage
from tools.rehearsal.stage import Failed


@pytest.mark.parametrize(("seconds", "outage"), [("....", 0), ("..x.", 2), (".x.xxx..", 4), ("..xx", 2), ("xx.", 2)])
def test_an_outage_lasts_from_one_answer_to_the_next(seconds, outage):
    tally = Tally.of([(at, "502" if mark == "x" else None) for at, mark in enumerate(seconds)])
    assert (tally.requests, len(tally.failures), tally.outage) == (len(seconds), seconds.count("x"), outage)


def test_a_long_outage_fails():
    with pytest.raises(Failed, match="app: 1 of 2"):
        assert_no_outage({"api": Tally.of([(0, None)]), "app": Tally.of([(0, None), (5.5, "502")])})
