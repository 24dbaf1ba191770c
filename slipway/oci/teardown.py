"""The three steps of an OKE stack's destroy: the guard, the workload clean-up and the sweep."""

from contextlib import suppress
from dataclasses import replace

from slipway import teardown
from slipway.errors import SlipwayError
from slipway.oci import dropped
from slipway.oci.account import check_credentials
from slipway.oci.api import Api
from slipway.oci.footprint import Footprint, Workloads
from slipway.oci.foreign import Occupants
from slipway.oci.guard import enter, prove_access
from slipway.oci.load_balancers import Balancers
from slipway.oci.ownership import Territory
from slipway.oci.volumes import DRIVER, Volumes
from slipway.runtime.report import Report
from slipway.runtime.state import State, read_state
from slipway.runtime.step import step
from slipway.teardown import Inventory, Storage, Untracked
from slipway.teardown.notices import DELETES_VOLUMES
from slipway.teardown.provider_keys import refuse_if_stale

_GUARD_SECONDS = 120


@step("guard")
def guard(footprint: Footprint, report: Report) -> None:
    refuse_if_stale(footprint.settings, lambda keys: check_credentials(Api(keys), keys))
    _enter(footprint, report)
    state = State()
    with suppress(SlipwayError):  # A state that cannot be read must not stop the destroy.
        state = read_state(report.workspace.stack) if report.workspace.has_stack else state
    if dropped.lost_its_network(state):
        dropped.refuse(state, footprint.settings, footprint.compartment_id)
    report(DELETES_VOLUMES)


def _enter(footprint: Footprint, report: Report) -> Territory:
    territory = enter(footprint)
    teardown.retry("guard", _GUARD_SECONDS, report).call(lambda: prove_access(territory))
    return territory


@step("delete")
def clean_up_workloads(workloads: Workloads, report: Report) -> None:
    territory = _enter(workloads.footprint, report)
    teardown.clean_up_workloads(_site(territory, Balancers(territory), Occupants(territory)), workloads.admin, report)


@step("delete")
def sweep(footprint: Footprint, report: Report) -> None:
    territory = _enter(footprint, report)
    balancers, occupants = Balancers(territory), Occupants(territory)
    site = _site(territory, balancers, occupants)

    def ours() -> list[Untracked]:
        return occupants.forgotten() + [found for found in balancers.present() if found.ours]

    # A bare VNIC is named only when nothing explains it.
    teardown.sweep(replace(site, present=ours, foreign=lambda: site.foreign() or occupants.interfaces()), report)


def _site(territory: Territory, balancers: Balancers, occupants: Occupants) -> Inventory:
    return Inventory(
        "OCI",
        balancers.present,
        named_after=lambda name, uid: uid in name,
        stuck_fix="Look at their work requests in the OCI console",
        seconds=territory.footprint.seconds,
        foreign=lambda: balancers.in_the_way() + occupants.foreign(),
        storage=Storage(DRIVER, Volumes(territory).present),
        key=territory.footprint.mark,
    )
