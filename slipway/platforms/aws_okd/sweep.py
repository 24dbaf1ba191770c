"""Removes what carries the infra ID and only OKD makes. The sweep that all AWS stacks have follows it."""

from collections.abc import Callable, Iterator

from slipway.aws import tags
from slipway.aws.api import Api, deletion, every, unless_denied, where
from slipway.aws.contents import TeardownScope
from slipway.aws.names import OWNED, controller_key
from slipway.aws.teardown import enter
from slipway.gates.wait import NotYet, Observation, Ready
from slipway.platforms.aws_okd import untracked
from slipway.runtime.report import Report
from slipway.runtime.step import step
from slipway.teardown import Untracked, retry
from slipway.teardown.inventory import AGAIN, delete_all, listed
from slipway.teardown.notices import Notices

_OF_A_CLAIM = {"CSIVolumeName", "kubernetes.io/created-for/pv/name"}


@step("delete")
def sweep(scope: TeardownScope, report: Report) -> None:
    api, infra_id = enter(scope, report), scope.cluster_id
    notices = Notices(scope.incarnation or scope.vpc_id, report)

    def if_allowed(what: str, find: Callable[[Api, str], Iterator[Untracked]]) -> list[Untracked]:
        """Neither kind is in the network's way, so the destroy can go on."""
        found = unless_denied(lambda: list(find(api, infra_id)))
        if found is None:
            notices.add(f"These credentials may not list {what}. Delete any tagged {controller_key(infra_id)}.")
        return found or []

    def look() -> Observation:
        # Machines first: while one runs, it may make more of the rest.
        found = list(_machines(api, infra_id)) or [
            *_volumes(api, infra_id),
            *if_allowed("buckets", untracked.cluster_buckets),
            *if_allowed("IAM users", untracked.minted_users),
        ]
        delete_all(found)
        if found:
            return NotYet(f"{listed(found)} of {infra_id} have yet to go", f"See what holds them; {AGAIN}.")
        return Ready(f"no machine, bucket or IAM user of {infra_id} is left")

    retry("infra-sweep", scope.seconds, report).until(look, passes=2)


def _machines(api: Api, infra_id: str) -> Iterator[Untracked]:
    """The bootstrap machine of an `up` that failed, and those that the cluster's machine API launched."""
    for it in untracked.instances(api, infra_id):
        id, going = it["InstanceId"], it["State"]["Name"] == "shutting-down"
        delete = None if going else deletion(id, api.ec2.terminate_instances, InstanceIds=[id])
        yield Untracked(id, tags.of(it).get("Name", "unnamed"), True, delete, going, "instance")


def _volumes(api: Api, infra_id: str) -> Iterator[Untracked]:
    """Not those of claims, which go or stay by their reclaim policy as on every platform."""
    loose = [where(f"tag:{controller_key(infra_id)}", OWNED), where("status", "available")]
    found = every(api.ec2.describe_volumes, lambda it: it["Volumes"], Filters=loose)
    for it in found:
        if not _OF_A_CLAIM & tags.of(it).keys():
            delete = deletion(it["VolumeId"], api.ec2.delete_volume, VolumeId=it["VolumeId"])
            yield Untracked(it["VolumeId"], tags.of(it).get("Name", "unnamed"), True, delete, kind="volume")
