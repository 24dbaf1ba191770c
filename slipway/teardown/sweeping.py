"""The sweep. It runs when the cluster is gone and before the subnets go."""

from slipway.errors import CloudError
from slipway.gates.wait import Observation, Ready
from slipway.runtime.report import Report
from slipway.teardown.inventory import Inventory, Storage, blocked_by, delete_all, if_permitted, retry
from slipway.teardown.notices import Notices


def sweep(inventory: Inventory, report: Report) -> None:
    def look() -> Observation:
        present = inventory.present()
        if ours := [found for found in present if found.ours or found.going]:
            delete_all([found for found in ours if found.ours])
            return inventory.still_listed(ours)
        if others := [*present, *if_permitted(inventory.foreign)]:
            foreign = [found for found in others if not found.going]
            return blocked_by(foreign) if foreign else inventory.still_listed(others)
        return Ready(f"{inventory.cloud} lists nothing that the cluster made")

    # Twice, because a load balancer that the controller asked for just before may not be listed yet.
    retry("sweep", inventory.seconds, report).until(look, passes=2)
    notices = Notices(inventory.key, report)
    if storage := inventory.storage:
        retry("kept-volumes", inventory.seconds, report).call(lambda: _list_kept(storage, notices))
    notices.sum_up()


def _list_kept(storage: Storage, notices: Notices) -> None:
    try:
        volumes = storage.volumes(())
    except CloudError as failure:
        if failure.transient:
            raise
        notices.add(f"Volumes of the cluster may be left, since they could not be listed: {failure.cause}")
        return
    for volume in volumes:
        if volume.ours and not volume.going and not notices.mention(volume.id):
            notices.keep(volume, "the cluster did not say that its reclaim policy is Delete")
