"""The three steps of an OKE stack's destroy: the guard, the workload clean-up and the sweep."""

from contextlib import suppress
from dataclasses import replace

from slipway import teardown
from slipway.errors import SlipwayError
from slipway.oci import dropped
from slipway.oci.account import check_credentials
from slipway.oci.api import Api
from slipway.oci.footprint import TeardownScope, Workloads
from slipway.oci.foreign import ForeignResources
from slipway.oci.guard import enter, prove_access
from slipway.oci.load_balancers import LoadBalancers
from slipway.oci.ownership import Ownership
from slipway.oci.volumes import DRIVER, Volumes
from slipway.runtime.report import Report
from slipway.runtime.state import State, read_state
from slipway.runtime.step import step
from slipway.teardown import Inventory, Storage, Untracked
from slipway.teardown.notices import DELETES_VOLUMES
from slipway.teardown.provider_keys import refuse_if_stale

_GUARD_SECONDS = 120


@step("guard")
def guard(scope: TeardownScope, report: Report) -> None:
    refuse_if_stale(scope.settings, lambda keys: check_credentials(Api(keys), keys))
    _enter(scope, report)
    state = State()
    with suppress(SlipwayError):  # A state that cannot be read must not stop the destroy.
        state = read_state(report.workspace.stack) if report.workspace.has_stack else state
    if dropped.lost_its_network(state):
        dropped.refuse(state, scope.settings, scope.compartment_id)
    report(DELETES_VOLUMES)


def _enter(scope: TeardownScope, report: Report) -> Ownership:
    ownership = enter(scope)
    teardown.retry("guard", _GUARD_SECONDS, report).call(lambda: prove_access(ownership))
    return ownership


@step("delete")
def clean_up_workloads(workloads: Workloads, report: Report) -> None:
    ownership = _enter(workloads.footprint, report)
    teardown.clean_up_workloads(
        _site(ownership, LoadBalancers(ownership), ForeignResources(ownership)), workloads.admin, report
    )


@step("delete")
def sweep(scope: TeardownScope, report: Report) -> None:
    ownership = _enter(scope, report)
    balancers, occupants = LoadBalancers(ownership), ForeignResources(ownership)
    site = _site(ownership, balancers, occupants)

    def ours() -> list[Untracked]:
        return occupants.forgotten() + [found for found in balancers.present() if found.ours]

    # A bare VNIC is named only when nothing explains it.
    teardown.sweep(replace(site, present=ours, foreign=lambda: site.foreign() or occupants.interfaces()), report)


def _site(ownership: Ownership, balancers: LoadBalancers, occupants: ForeignResources) -> Inventory:
    return Inventory(
        "OCI",
        balancers.present,
        named_after=lambda name, uid: uid in name,
        stuck_fix="Look at their work requests in the OCI console",
        seconds=ownership.scope.seconds,
        foreign=lambda: balancers.in_the_way() + occupants.foreign(),
        storage=Storage(DRIVER, Volumes(ownership).present),
        key=ownership.scope.mark,
    )
