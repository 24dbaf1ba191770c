"""The cluster's part in the workload clean-up, which ends when its time is up or it stops answering."""

from contextlib import suppress
from time import monotonic

from slipway.errors import CloudError, SlipwayError
from slipway.hosts import SshHost
from slipway.kubernetes import removal
from slipway.kubernetes.kubectl import KubectlError
from slipway.kubernetes.workloads import Holdings, Volume, survey
from slipway.runtime.report import Report
from slipway.ssh import LockedOut
from slipway.teardown.inventory import Inventory
from slipway.teardown.notices import Notices

_SILENCE_SECONDS = 30
_GRACE_SECONDS = 45


class Cluster:
    """Remembers every Service and volume that it has seen, since they vanish before their cloud resources may."""

    def __init__(self, admin: SshHost, inventory: Inventory, notices: Notices, report: Report, seconds: float) -> None:
        self._admin, self._inventory, self._notices, self._seconds = admin, inventory, notices, seconds
        self._removal = removal.Removal(admin, report)
        self._driver = inventory.storage.driver if inventory.storage else ""
        self._holdings = Holdings()
        self._started = self._answered = monotonic()
        self._fenced = False
        self.service_uids: set[str] = set()
        self.volumes: dict[str, Volume] = {}  # The cloud's block volumes, by ID.
        self.is_cleaning = True  # False once Slipway goes on through the cloud's API alone.
        self.failure = ""

    def empty(self) -> None:
        """One round of asking it to delete whatever it holds now."""
        if not self.is_cleaning:
            return
        cloud = self._inventory.cloud
        try:
            self._ask()
        except (CloudError, LockedOut):  # The cluster may be well, and going on without it would leave its volumes.
            raise
        except SlipwayError as failure:
            self.failure = failure.cause
            if monotonic() - self._answered >= min(_SILENCE_SECONDS, self._seconds):
                self._notices.add(f"Going on without the cluster, through {cloud}'s API alone: {failure.cause}")
                self.failure, self.is_cleaning = "", False
            return
        self.failure, self._answered = "", monotonic()
        if self._answered - self._started >= self._seconds:
            if stuck := ", ".join(sorted({*map(str, self._holdings.objects), *self.pending()})):
                self._notices.add(f"Going on through {cloud}'s API: after {self._seconds:.0f}s, {stuck} had not gone.")
            self.is_cleaning = False

    def pending(self) -> list[str]:
        """What the cluster is still at work on, where the cloud's listings would not show it."""
        return sorted(map(str, self._holdings.awaited)) if self.is_cleaning else []

    @property
    def may_free_more(self) -> bool:
        """Ingress controllers and other storage drivers make cloud resources that look foreign until they go."""
        return self.is_cleaning and any(it.kind in ("Ingress", "PersistentVolume") for it in self._holdings.awaited)

    def _ask(self) -> None:
        held = self._holdings = survey(self._admin, self._driver)
        self.service_uids |= held.service_uids
        own = {volume.handle: volume for volume in held.volumes if volume.driver == self._driver}
        if self._inventory.storage and (news := {id: it for id, it in own.items() if self.volumes.get(id) != it}):
            self._inventory.storage.mark({id: not volume.why_kept for id, volume in news.items()})
        self.volumes |= own
        for volume in held.volumes:
            if volume.why_kept and volume.driver != self._driver:
                self._notices.add(f"Kept the volume {volume.handle} of {volume.driver}: {volume.why_kept}.")
        if not self._fenced:
            with suppress(KubectlError):  # Without that admission policy, each round deletes what came back.
                self._removal.fence()
            self._fenced = True
        self._removal.delete([it for it in held.objects if not it.going])
        if monotonic() - self._started >= min(_GRACE_SECONDS, self._seconds / 2):
            self._removal.hurry([it for it in held.objects if it.going])
