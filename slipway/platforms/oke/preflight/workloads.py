"""Whether the policies of service accounts can be written where they are meant to be."""

from collections.abc import Iterator
from functools import partial

from slipway.config.problems import Problem, error
from slipway.oci.api import Api, found
from slipway.oci.credentials import OciSettings
from slipway.platforms.oke import addons, workload_identity
from slipway.platforms.oke.preflight import permissions
from slipway.preflight.checks import Check, Request


def checks(request: Request, api: Api, settings: OciSettings, own_compartment_id: str) -> Iterator[Check]:
    config = request.config
    wanted = [
        (f"serviceAccounts.{it.account}.ociPermissions", it)
        for it in workload_identity.grants(config, own_compartment_id)
    ]
    if not config.identity.existing:
        wanted += [(f"addons.{it.account}", it) for it in addons.grants(config, own_compartment_id)]
    for path, grant in wanted:
        if request.purpose == "check" or not grant.is_written(request.state):
            yield Check("permissions", path, partial(_writable, api, settings, path, grant.compartment_id))


def _writable(api: Api, settings: OciSettings, path: str, compartment_id: str) -> Iterator[Problem]:
    if found("read a compartment", api.service("identity").get_compartment, compartment_id) is None:
        message = f"these credentials see no compartment {compartment_id} to write a policy in."
        yield error("permissions", path, message, "Correct compartmentId, or ask for `inspect compartments` there.")
    else:
        yield from permissions.check(api, settings, [permissions.Need("manage", "policies", compartment_id, path)])
