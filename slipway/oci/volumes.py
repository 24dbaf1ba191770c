"""The block volumes that OKE's CSI driver made for a stack's claims."""

from collections.abc import Collection
from typing import Any

import oci

from slipway.oci.ownership import Ownership
from slipway.teardown import Untracked

DRIVER = "blockvolume.csi.oraclecloud.com"


class Volumes:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._storage = ownership.api.client(oci.core.BlockstorageClient)

    def present(self, ids: Collection[str]) -> list[Untracked]:
        found = [self._leftover(volume) for volume in self._ownership.listing("volumes", self._storage.list_volumes)]
        return [volume for volume in found if volume.ours or volume.id in ids]

    def _leftover(self, volume: Any) -> Untracked:
        ours = self._ownership.made_by_cluster(volume, plausible=volume.display_name.startswith("csi-"))
        settled = volume.lifecycle_state in ("AVAILABLE", "FAULTY")
        return self._ownership.untracked("volume", volume, ours=ours, delete=self._delete if settled else None)

    def _delete(self, volume_id: str) -> None:
        """Detaching takes a while, so the deletion is left to a later round."""
        compute = self._ownership.compute
        attachments = self._ownership.listing("attachments", compute.list_volume_attachments, volume_id=volume_id)
        for attachment in attachments:
            if attachment.lifecycle_state == "ATTACHED":
                compute.detach_volume(attachment.id)
        if not attachments:
            self._storage.delete_volume(volume_id)
