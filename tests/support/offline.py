"""Stands in for the preflight's calls to the shipped stacks' domains and machines, which are placeholders."""

from types import SimpleNamespace
from unittest.mock import patch


def no_public_dns():
    asking = ("Trace", "Network", "delegation_problems", "above_zone", "on_search_domains")
    return patch.multiple("slipway.preflight.dns", **dict.fromkeys(asking, lambda *_: []))


def no_machines():
    unchanged = SimpleNamespace(count=lambda request, _: (dict.fromkeys(request.config.hosts, 0), []))
    return patch.multiple("slipway.platforms.ssh_kubeadm.preflight", _machines=lambda *_: [], reinstalls=unchanged)


def no_issuer():
    return patch("slipway.platforms.preflight.issuer", SimpleNamespace(checks=lambda _: []))
