"""Egress for a host that SSH reaches: the input of scripts/egress.sh."""

from collections.abc import Sequence

from slipway.config.egress import EVERY
from slipway.egress import nodes
from slipway.egress.settings import Egress

SCRIPT = "egress"
# What the hosts' scripts download from, for which the mirror for all sites stands in.
PACKAGE_SITES = (
    *("deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"),
    *("pkgs.k8s.io", "pypi.org"),
)
DOWNLOAD_SITES = ("dl.k8s.io", "get.helm.sh")


def script_input(
    egress: Egress, *, downloads: bool = True, uninspected: Sequence[str] = (), machines: Sequence[str] = ()
) -> str:
    """Holds the proxy's login. A host that `downloads` first tries the proxy and mirrors, and takes none that fails.

    `uninspected` are URLs whose callers trust only public authorities. `machines` are the stack's own.
    """
    lines = []
    for kind, mirrors, sites in (
        ("packages", egress.packages, PACKAGE_SITES),
        ("downloads", egress.downloads, DOWNLOAD_SITES),
    ):
        table = {site: f"{mirrors[EVERY]}/{site}" for site in sites if EVERY in mirrors} | mirrors
        longest_first = sorted(table.keys() - {EVERY}, key=lambda origin: (-len(origin), origin))
        lines += [f"mirror {kind} {origin} {table[origin]}" for origin in longest_first]
    lines += [f"mirror images {registry} {mirror}" for registry, mirror in egress.registries.items()]
    lines += [f"mirror charts {origin} {mirror}" for origin, mirror in egress.charts.items()]
    if downloads:
        lines += [f"try {site}" for site in _tried(egress)]
    lines += [f"uninspected {url}" for url in uninspected if egress.authorities]
    lines += [f"machine {name}" for name in machines if egress.proxy and name not in egress.mirror_hosts]
    return nodes.files(egress) + "".join(f"{line}\n" for line in lines)


def _tried(egress: Egress) -> list[str]:
    """The mirrors that every such host uses, and one site behind the proxy."""
    urls = [*egress.packages.values(), *egress.images.values(), *egress.downloads.values()]
    if egress.is_proxied(releases := egress.download("https://dl.k8s.io")):
        urls.append(releases)
    return sorted({"/".join(url.split("/")[:3]) for url in urls})
