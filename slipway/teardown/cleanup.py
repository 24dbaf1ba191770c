"""The workload clean-up. It runs while the cluster, its nodes and the way to them still exist."""

from collections.abc import Sequence

from slipway.gates.wait import NotYet, Observation, Ready
from slipway.hosts import SshHost
from slipway.runtime.report import Report
from slipway.teardown import waiting
from slipway.teardown.cluster import Cluster
from slipway.teardown.notices import Notices
from slipway.teardown.site import Leftover, Site

_CONTROLLER_SECONDS = 180


def clean_up_workloads(site: Site, admin: SshHost, report: Report) -> None:
    """Has the cluster delete its balancers and volumes while it still can, and waits until the cloud agrees."""
    # Twice, because a balancer that the controller asked for just before may not be listed yet.
    waiting.until("workload-cleanup", _Cleanup(site, admin, report).look, site.seconds, report, passes=2)


class _Cleanup:
    def __init__(self, site: Site, admin: SshHost, report: Report) -> None:
        self._site, self._notices = site, Notices(site.key, report)
        self._cluster = Cluster(admin, site, self._notices, report, min(_CONTROLLER_SECONDS, site.seconds / 2))
        self._way_is_clear = False

    def look(self) -> Observation:
        cluster = self._cluster
        cluster.empty()
        if cluster.trouble:
            return NotYet(f"the cluster does not answer: {cluster.trouble}", f"Wait a minute, then {waiting.AGAIN}.")
        made = [found for found in self._site.present() if found.ours or self._has_service(found)]
        volumes = self._doomed_volumes()
        # The controllers go first, since they also unmount volumes and take back their firewall rules.
        orphans = [found for found in made if not self._has_service(found)]
        waiting.delete(orphans if cluster.has_its_turn else [*made, *volumes])
        if blockers := self._blockers():
            return waiting.in_the_way(blockers)
        if made or volumes:
            return waiting.still_listed(self._site, [*made, *volumes])
        if pending := cluster.pending():
            return NotYet(f"the cluster is still deleting {', '.join(pending)}", f"Wait, then {waiting.AGAIN}.")
        return Ready(f"{self._site.cloud} lists no load balancer of this cluster, and no volume that is to go")

    def _has_service(self, found: Leftover) -> bool:
        # A Service may override the tags, but its balancer is always named after its UID.
        return any(self._site.named_after(found.name, uid) for uid in self._cluster.service_uids)

    def _doomed_volumes(self) -> list[Leftover]:
        known, storage = self._cluster.volumes, self._site.storage
        if not (storage and known):
            return []
        doomed = []
        for found in storage.volumes(list(known)):
            if found.id not in known:
                continue
            if why := known[found.id].why_kept:
                self._notices.keep(found, why)
            else:
                self._notices.forget(found.id)
                doomed.append(found)
        return doomed

    def _blockers(self) -> Sequence[Leftover]:
        """Named now, and not after the many minutes that nodes and cluster take to go."""
        if self._way_is_clear or self._cluster.may_free_more:
            return ()
        blockers = [found for found in waiting.foreign(self._site) if not (found.going or self._has_service(found))]
        self._way_is_clear = not blockers
        return blockers
