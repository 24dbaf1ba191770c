"""The volumes that the EBS driver made for this cluster.

Nothing at AWS tells a volume's reclaim policy. A tag from its storage class would not either, since a PersistentVolume
may be patched to Retain. So one is deleted only on the live cluster's word, which the clean-up notes in a tag
in case it is interrupted. The note expires, since a destroy may be given up and the policy changed.
"""

import time
from collections.abc import Collection, Iterator, Mapping

from slipway.aws import sdk, tags
from slipway.aws.api import Api, AwsError, calling, deletion, every, where
from slipway.aws.contents import Contents, TeardownScope
from slipway.aws.names import OWNED, controller_key
from slipway.teardown import Untracked

DRIVER = "ebs.csi.aws.com"
_FILTER_VALUES = 200
_NOTE_SECONDS = 3600


class Volumes:
    def __init__(self, api: Api, scope: TeardownScope) -> None:
        self._api, self._scope = api, scope
        self._marked = [where(f"tag:{controller_key(scope.tagged_as)}", OWNED)]
        self._doomed: set[str] = set()

    def mark(self, verdicts: Mapping[str, bool]) -> None:
        self._doomed = (self._doomed - verdicts.keys()) | {id for id, goes in verdicts.items() if goes}
        for volume in self._own():
            id = volume["VolumeId"]
            if verdicts.get(id) or (id in verdicts and tags.DOOMED in tags.of(volume)):
                note = tags.pairs({tags.DOOMED: f"{self._scope.vpc_id} {int(time.time())}"})
                try:
                    with calling(f"note the reclaim policy of {id}"):
                        if verdicts[id]:
                            self._api.ec2.create_tags(Resources=[id], Tags=note)
                        else:
                            self._api.ec2.delete_tags(Resources=[id], Tags=[{"Key": tags.DOOMED}])
                except AwsError as refusal:
                    # Without the mark, an interrupted destroy only keeps more. A stale one must not stay.
                    if not (refusal.missing or (refusal.denied and verdicts[id])):
                        raise

    def listed(self, ids: Collection[str]) -> list[Untracked]:
        """Without any that is to go but that Slipway may not touch, which nobody should wait for."""
        own = {volume["VolumeId"]: volume for volume in self._own()}
        others = sorted(set(ids) - own.keys() - self._doomed)
        kept = [
            volume
            for start in range(0, len(others), _FILTER_VALUES)
            for volume in self._described([where("volume-id", *others[start : start + _FILTER_VALUES])])
        ]
        within_reach = [it for id, it in own.items() if id not in self._doomed or self._only_on_own_hosts(it)]
        return [self._untracked(it, ours=it["VolumeId"] in own) for it in within_reach + kept]

    def condemned(self) -> Iterator[Untracked]:
        """What an earlier clean-up marked. The hosts are gone, so one that is attached is in a stranger's hands."""
        for volume in self._own():
            if self._is_marked(volume) and not _holders(volume):
                yield self._untracked(volume, ours=True)

    def _own(self) -> list[sdk.Volume]:
        """A volume is in no VPC, so a tag tells it from a namesake's. Early volumes lack that tag."""
        vpc_id = self._scope.vpc_id
        return [it for it in self._described(self._marked) if tags.of(it).get(tags.VPC, vpc_id) == vpc_id]

    def _described(self, filters: list[sdk.Filter]) -> list[sdk.Volume]:
        found = every(self._api.ec2.describe_volumes, lambda it: it["Volumes"], Filters=filters)
        return [volume for volume in found if volume["State"] != "deleted"]

    def _is_marked(self, volume: sdk.Volume) -> bool:
        vpc_id, _, since = tags.of(volume).get(tags.DOOMED, "").partition(" ")
        return vpc_id == self._scope.vpc_id and since.isdecimal() and abs(time.time() - int(since)) < _NOTE_SECONDS

    def _only_on_own_hosts(self, volume: sdk.Volume) -> bool:
        contents = Contents(self._api, self._scope)
        return all(contents.has_stack_tag(contents.instances.get(id, {})) for id in _holders(volume))

    def _untracked(self, volume: sdk.Volume, *, ours: bool) -> Untracked:
        id, labels, going = volume["VolumeId"], tags.of(volume), volume["State"] == "deleting"
        claim = [labels.get(f"kubernetes.io/created-for/pvc/{part}", "") for part in ("namespace", "name")]
        name = "/".join(claim) if all(claim) else labels.get("Name", "unnamed")
        # By force, since its node may be dead and its data is to go.
        ec2, what = self._api.ec2, f"the volume {id}"
        detach = deletion(what, ec2.detach_volume, VolumeId=id, Force=True)
        delete = detach if _holders(volume) else deletion(what, ec2.delete_volume, VolumeId=id)
        remove = f"{self._api.cli} ec2 delete-volume --volume-id {id}"
        return Untracked(id, name, ours, delete if ours and not going else None, going, "volume", remove)


def _holders(volume: sdk.Volume) -> list[str]:
    return [it.get("InstanceId", "") for it in volume.get("Attachments", []) if it["State"] != "detached"]
