"""Versions past support, and addresses that are probably not meant."""

from datetime import date

import pytest

from tests.support.config import HOSTS, problems


def support(stack, version, today, **changes):
    found = problems(stack, today, kubernetes={"version": version}, **changes)
    assert all(it.severity == "warning" for it in found)
    return " ".join(f"{it.message} {it.fix}" for it in found if it.check == "support")


@pytest.mark.parametrize(
    ("stack", "version", "last_day"),
    [
        ("metal", "1.34.3", date(2026, 10, 27)),
        ("aws-dev", "1.35", date(2027, 2, 28)),
        ("dev", "1.33", date(2026, 8, 10)),
    ],
)
def test_support_ends_on_the_platforms_own_day(stack, version, last_day):
    assert support(stack, version, last_day) == ""
    assert f"ended on {last_day}" in support(stack, version, date.fromordinal(last_day.toordinal() + 1))


@pytest.mark.parametrize(
    ("stack", "version", "today", "words"),
    [
        ("metal", "1.33", date(2026, 12, 1), 'Use "1.35" or later'),
        ("metal", "1.37", date(2040, 1, 1), 'Use "1.38" or later'),
        ("metal", "1.43", date(2026, 12, 1), "newer than this release"),
        ("dev", "1.34", date(2026, 12, 1), "30 days after it offers 1.37"),
        ("dev", "1.21", date(2026, 12, 1), "left standard support"),
    ],
)
def test_the_warning_says_only_what_is_known(stack, version, today, words):
    assert words in support(stack, version, today)


@pytest.mark.parametrize(
    ("stack", "changes", "path"),
    [
        ("prod", {}, "access.allowedCidrs"),
        ("dev", {"access": {"allowedCidrs": "0.0.0.0/0", "ingressCidrs": "203.0.113.7"}}, "access.ingressCidrs"),
        ("aws-dev", {"network": {"cidr": "198.51.100.0/22"}}, "network.cidr"),
        ("metal", {}, "hosts.edge.address"),
    ],
)
def test_a_placeholder_gets_one_warning_which_can_be_skipped(stack, changes, path):
    found = [(it.severity, it.path) for it in problems(stack, **changes) if it.check == "placeholder"]
    assert found == [("warning", path)]
    assert "placeholder" not in {it.check for it in problems(stack, preflight={"skip": "placeholder"}, **changes)}


def test_real_addresses_get_no_warning():
    hosts = {name: host | {"address": host["address"].replace("192.0.2", "10.1.2")} for name, host in HOSTS.items()}
    assert problems("metal", hosts=hosts, preflight={"skip": "Support"}) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"network": {"cidr": "172.32.0.0/16"}}, "public addresses"),
        ({"access": {"allowedCidrs": "10.0.0.0/8"}}, "private"),
    ],
)
def test_a_range_on_the_wrong_side_of_the_internet_gets_a_warning(changes, words):
    assert [it.severity for it in problems("dev", **changes) if words in it.message] == ["warning"]
