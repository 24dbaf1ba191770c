"""The three steps of a destroy on OCI: the guard, the workload clean-up and the sweep."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from slipway import teardown
from slipway.errors import SlipwayError
from slipway.oci import cluster_owned, state_copy
from slipway.oci.account import check_credentials
from slipway.oci.api import Api
from slipway.oci.foreign import NetworkContents
from slipway.oci.guard import prove_access
from slipway.oci.ownership import Ownership, TeardownScope, Workloads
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
    if state_copy.lost_its_network(state):
        state_copy.refuse_dropped(state, scope.settings, scope.compartment_id)
    report(DELETES_VOLUMES)


def _enter(scope: TeardownScope, report: Report) -> Ownership:
    """Refuses credentials with which a destroy would seem to succeed and delete nothing."""
    api = Api(scope.settings)
    if api.tenancy_id != scope.tenancy_id:
        raise SlipwayError(
            f"These credentials are for {api.tenancy_id}, but the stack was built in {scope.tenancy_id}.",
            "Switch to that tenancy's credentials and run `pulumi destroy -s STACK` again.",
        )
    ownership = Ownership(api, scope)
    teardown.retry("guard", _GUARD_SECONDS, report).call(lambda: prove_access(ownership))
    return ownership


@step("delete")
def clean_up_workloads(workloads: Workloads, report: Report) -> None:
    teardown.clean_up_workloads(_inventory(_enter(workloads.footprint, report)), workloads.admin, report)


@step("delete")
def sweep(scope: TeardownScope, report: Report) -> None:
    ownership = _enter(scope, report)
    inventory, contents = _inventory(ownership), NetworkContents(ownership)

    def ours() -> list[Untracked]:
        return contents.own() + [found for found in inventory.present() if found.ours]

    # A bare VNIC is named only when nothing explains it.
    teardown.sweep(
        replace(inventory, present=ours, foreign=lambda: inventory.foreign() or contents.interfaces()), report
    )


def _inventory(ownership: Ownership) -> Inventory:
    load_balancers = cluster_owned.LoadBalancers(ownership)
    return Inventory(
        cloud="OCI",
        present=load_balancers.present,
        named_after=lambda name, uid: uid in name,
        stuck_fix="Look at their work requests in the OCI console",
        seconds=ownership.scope.seconds,
        foreign=lambda: load_balancers.foreign() + NetworkContents(ownership).foreign(),
        storage=Storage(cluster_owned.DRIVER, partial(cluster_owned.volumes, ownership)),
        key=ownership.scope.mark,
    )
