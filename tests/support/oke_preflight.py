"""OCI's preflight and the program around it, for tests that use the `cloud` fixture."""

from contextlib import nullcontext
from functools import cache

from localcloud.oci.tenancy import COMPARTMENT_ID
from slipway.platforms.oke.preflight import examine
from slipway.platforms.parse import parse
from slipway.preflight.checks import Request
from slipway.runtime.state import State
from tests.support.graph import build
from tests.support.oci_mocks import OciMocks
from tests.support.oke import BASE, REGION


class _AskingTheCloud(OciMocks):
    def __init__(self):
        self.providers = []

    def cloud(self):
        return nullcontext()

    def new_resource(self, args):
        self.providers.append((args.typ.rpartition(":")[2], args.provider or ""))
        return super().new_resource(args)

    def on_provider(self, name):
        return sorted(kind for kind, provider in self.providers if f"::{name}::" in provider)


def _keys(settings):
    keys = BASE | {"oci:region": REGION, "account": {"ociCompartmentId": COMPARTMENT_ID}} | settings
    return {key if ":" in key else f"slipway:{key}": value for key, value in keys.items()}


def examined(state=None, purpose="up", **settings):
    parsed = parse(_keys(settings))
    assert parsed.config, parsed.problems
    return examine(Request(parsed.config, parsed.provider, state or State(), purpose))


def graph(**settings):
    mocks = _AskingTheCloud()
    built = build(_keys(settings), mocks)
    built.on_provider = mocks.on_provider
    return built


@cache
def live_state():
    """It holds no ID that differs between worlds."""
    return graph().as_state()


def errors(findings):
    return [str(problem) for problem in findings.problems if problem.severity == "error"]


def only(findings):
    assert len(findings.problems) == 1, findings.problems
    return findings.problems[0]
