"""Whatever builds have made, but for checked images. It is found by tag, so a killed build needs no record."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from slipway.aws.api import AwsError, where
from slipway.aws.removal import deletion
from slipway.aws.tags import Item
from slipway.gates.wait import HOPELESS, NotYet, Observation, Ready
from slipway.platforms.aws_kubeadm.images import marks
from slipway.platforms.aws_kubeadm.images.context import BuildContext

# In the order of removal: the kind, what EC2 lists it as, and the name of its ID.
_NETWORK = (
    ("security group", "SecurityGroups", "GroupId"),
    ("subnet", "Subnets", "SubnetId"),
    ("internet gateway", "InternetGateways", "InternetGatewayId"),
    ("vpc", "Vpcs", "VpcId"),
)
_LOOKS = 3  # What was made a moment ago may not be listed yet.
# The answers while an earlier removal takes effect.
_NOT_SETTLED = ("InvalidAMIID.Unavailable", "InvalidSnapshot.InUse", "Gateway.NotAttached")


@dataclass(frozen=True)
class BuildResource:
    build: str
    kind: str
    id: str
    steps: list[Callable[[], None]]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


def find(context: BuildContext, build_id: str | None = None, keep: Collection[str] = ()) -> list[BuildResource]:
    ours = where(f"tag:{marks.BUILD}", build_id) if build_id else where("tag-key", marks.BUILD)

    def of(kind: str, item: Item, key: str, *steps: tuple[str, Item]) -> Iterator[BuildResource]:
        if (build := marks.build_of(item)) and build_id in (None, build) and item[key] not in keep:
            calls = [deletion(context.api, "ec2", name, f"the {kind} {item[key]}", **given) for name, given in steps]
            yield BuildResource(build, kind, item[key], calls)

    found: list[BuildResource] = []
    for it in context.instances(ours):
        ending = it["State"]["Name"] == "shutting-down"
        steps = [] if ending else [("terminate_instances", {"InstanceIds": [it["InstanceId"]]})]
        found += of("instance", it, "InstanceId", *steps)
    images = context.listed("images", "Images", Owners=["self"], IncludeDisabled=True)
    for it in filter(marks.is_unchecked, images):
        found += of("unchecked image", it, "ImageId", ("deregister_image", {"ImageId": it["ImageId"]}))
    # Anyone may have registered another image from such a snapshot.
    held = {snapshot for it in images if not marks.is_unchecked(it) for snapshot in marks.snapshots_of(it)}
    for it in context.listed("snapshots", "Snapshots", OwnerIds=["self"], Filters=[ours]):
        if it["SnapshotId"] not in held:
            found += of("snapshot", it, "SnapshotId", ("delete_snapshot", {"SnapshotId": it["SnapshotId"]}))
    for kind, collection, key in _NETWORK:
        noun = kind.replace(" ", "_")
        for it in context.listed(f"{noun}s", collection, Filters=[ours]):
            own = {key: it[key]}
            detach = [("detach_internet_gateway", own | {"VpcId": to["VpcId"]}) for to in it.get("Attachments", [])]
            found += of(kind, it, key, *detach, (f"delete_{noun}", own))
    return found


def mention(context: BuildContext) -> None:
    """Before a build, which also proves that its clean-up can list all that it must."""
    for build in sorted({it.build for it in find(context)}):
        context.report(f"warning: {build} has not ended. If it was killed, run {context.command('delete', build)}.")


def remove(context: BuildContext, build_id: str, keep: Item | None = None) -> None:
    """`keep` is an image whose mark EC2 may not show yet."""
    kept = [keep["ImageId"], *marks.snapshots_of(keep)] if keep else []
    refused: dict[str, AwsError] = {}

    def look() -> Observation:
        present = [it for it in find(context, build_id, kept) if it.id not in refused]
        if not present:
            return Ready(f"nothing more of {build_id} can be removed" if refused else f"{build_id} has left nothing")
        for it in present:  # One refusal does not hold up the others.
            if refusal := _attempt(it):
                refused[it.id] = refusal
        saw = f"EC2 still lists: {', '.join(map(str, present))}"
        if refused:  # What depends on that would never go.
            first = next(iter(refused.values()))
            ending = any(it.kind == "instance" and it.id not in refused for it in present)
            return NotYet(f"{first.cause} {saw}", first.fix, None if ending else HOPELESS)
        return NotYet(saw, "Remove whatever else was put in the build's network.")

    context.until("clean-up", look, context.config.timeouts.teardown, "timeouts.teardown", _LOOKS)
    if refused:
        raise next(iter(refused.values()))


def _attempt(leftover: BuildResource) -> AwsError | None:
    try:
        for step in leftover.steps:
            step()
    except AwsError as refusal:
        if not (refusal.transient or refusal.code in _NOT_SETTLED):
            return refusal
    return None
