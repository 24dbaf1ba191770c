"""The platform toy: a cluster that somebody else runs, on the first of the stack's hosts."""

from slipway.config.problems import error
from slipway.config.traits import Capability
from slipway.platforms.contract import Platform, lazy
from slipway.preflight.checks import Findings


def _one_host(config):
    if len(config.hosts) != 1:
        yield error("toy", "hosts", "the toy platform takes one host.", "List one.")


def _examine(request):
    (host,) = request.config.hosts.values()
    return Findings(plan=host.address, problems=[])


PLATFORM = Platform(
    name="toy",
    title="Toy",
    capabilities=Capability.EXISTING_HOSTS | Capability.VERSION_CHOICE,
    cnis=("none",),
    checks={_one_host: {"hosts"}},
    preflight=_examine,
    build=lazy(f"{__package__}.components:build"),
)
