"""The sweep. It runs when the cluster is gone and before the subnets go."""

from slipway.errors import CloudError
from slipway.gates.wait import Observation, Ready
from slipway.runtime.report import Report
from slipway.teardown import waiting
from slipway.teardown.notices import Notices
from slipway.teardown.site import Site, Storage


def sweep(site: Site, report: Report) -> None:
    def look() -> Observation:
        present = site.present()
        if ours := [found for found in present if found.ours or found.going]:
            waiting.delete([found for found in ours if found.ours])
            return waiting.still_listed(site, ours)
        if others := [*present, *waiting.foreign(site)]:
            blockers = [found for found in others if not found.going]
            return waiting.in_the_way(blockers) if blockers else waiting.still_listed(site, others)
        return Ready(f"{site.cloud} lists nothing that the cluster made")

    # Twice, because a balancer that the controller asked for just before may not be listed yet.
    waiting.until("sweep", look, site.seconds, report, passes=2)
    notices = Notices(site.key, report)
    if storage := site.storage:
        waiting.persist("kept-volumes", lambda: _list_kept(storage, notices), site.seconds, report)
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
