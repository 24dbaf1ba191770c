"""The EKS preflight against the emulated AWS."""

from slipway.aws.credentials import AwsSettings
from slipway.config.check_names import CLOUD
from slipway.platforms.eks.preflight import examine
from slipway.platforms.parse import parse
from slipway.preflight.checks import Request
from slipway.runtime.state import State
from tests.support.aws_preflight import errors
from tests.support.eks import keys
from tests.support.localcloud.aws import REGION

SETTINGS = AwsSettings(region=REGION)


def found(only=None, state=None, provider=SETTINGS, **settings):
    skipped = {"skip": [name for name in CLOUD if only and name != only]}
    config = parse(keys(**{"kubernetes": {"version": "1.34"}, "preflight": skipped} | settings)).config
    return examine(Request(config, provider, state or State(), "up")).problems


def error(*arguments, **settings):
    (problem,) = errors(found(*arguments, **settings))
    return str(problem)
